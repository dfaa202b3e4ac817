"""What a column's name suggests. A name only breaks ties that the column's values leave."""

import re

_PATIENT = r"patient|pat|pt|subject|u?subj|person|participant|member|nhs"
_ID = r"id|ids|identifier|uuid|key"
_NUMBER = r"number|nbr|num|no|nr"
_SITE = r"site|cent(re|er)|hosp(ital)?|clinic|ward|unit|facility|practice|region"
_FUSED_ID = rf"({_PATIENT}|p|e|uniquep|record|study|case|enc(ounter)?|visit|\w*stay|row)({_ID})|mrn|seqn"


def _search_words(name: str, pattern: str) -> bool:
    """Search the name's words, in lower case and separated by single spaces, for whole words that match `pattern`."""
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return re.search(rf"(^|(?<= ))({pattern})($|(?= ))", " ".join(words).casefold()) is not None


def is_patient_name(name: str) -> bool:
    """As `patient_nbr`, `NHS number` or `uniquepid` is, and `patient age` or `hospital id` is not."""
    return _search_words(
        name, rf"({_PATIENT})( ?({_ID}|{_NUMBER}|code))+$|^({_PATIENT})$|mrn|seqn|(uniquep|p|e)id|^id$"
    )


def is_id_name(name: str) -> bool:
    return is_patient_name(name) or _search_words(name, f"{_ID}|{_FUSED_ID}|(tele)?phone$|account$")


def is_number_name(name: str) -> bool:
    """As `case number` is, and `number of visits` is not. Such a column may be an id or a count."""
    return _search_words(name, f"({_NUMBER})$")


def is_site_name(name: str) -> bool:
    return _search_words(name, rf"^({_SITE}) ?({_ID}|{_NUMBER}|code)?$")


def is_code_name(name: str) -> bool:
    return is_site_name(name) or _search_words(name, r"code|icd|dx|diag|diagnosis|drg|cpt|zip|zipcode|postcode")


def is_outcome_name(name: str) -> bool:
    return _search_words(name, r"outcome|target|label|class|diagnosis|death|\w*dead|died|mortality|result|^y$")


def is_follow_up_name(name: str) -> bool:
    """Whether it suggests survival or a time under observation, which is known only with the outcome."""
    pattern = r"death|\w*dead|died|deceased|expired?|mortality|alive|surv\w*|outcome|follow\w*|fu|\w*time|days|duration"
    return _search_words(name, pattern) and not _search_words(name, "age|birth|thrombin|prothrombin")
