"""Groups, splits, graphs and priors: everything that is settled before training."""
