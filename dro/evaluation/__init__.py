"""Predictions in; scores, intervals and sentences out."""
