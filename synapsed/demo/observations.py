"""What an agent might notice in the sample repository, as a stream that a seed decides."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from synapsed_shared.scopes import Scope

PROJECT = "demo"

# By file and symbol. None is about code that a scene edits, so each scene has one memory to watch.
_INSIGHTS = {
    ("", ""): (
        "Run the tests with `pytest -q` before every commit.",
        "The shop ships from the Netherlands and prices everything in euros.",
    ),
    ("shop/sessions.py", "current_customer"): (
        "An expired session gives None and raises nothing, so every caller must check.",
        "Expired sessions are never removed, so the table only grows.",
    ),
    ("shop/sessions.py", "check_password"): (
        "Passwords are hashed with scrypt and a salt for each customer.",
        "Compare digests with compare_digest. A plain == leaks through its timing.",
    ),
    ("shop/cart.py", "Cart.add"): (
        "Adding a SKU twice raises its quantity and keeps the first price.",
        "Nothing stops a negative quantity from being added.",
    ),
    ("shop/cart.py", "Cart.remove"): ("Removing a SKU that is not in the cart does nothing.",),
    ("shop/cart.py", "Line"): ("A line's price is for one item, in cents.",),
    ("shop/stock.py", "reserve"): (
        "Stock is checked for every line before any is taken, so a failure changes nothing.",
        "Two checkouts at once can oversell, because reserving takes no lock.",
    ),
    ("shop/stock.py", "OutOfStock"): ("The error names only the first SKU that ran short.",),
    ("shop/payments.py", "charge"): (
        "The order id is the idempotency key, so a retry never charges twice.",
        "A charge is tried three times when the gateway times out.",
        "A charge is tried three times in all if the gateway times out.",
        "A declined card is not retried.",
    ),
    ("shop/checkout.py", ""): (
        "Stock is reserved before the card is charged, and not put back if that fails.",
        "Checkout does not pass coupons on yet.",
    ),
}
_DOUBTS = (
    "Might be worth adding a test for {}.",
    "Opened {} while looking for something else.",
    "Not sure whether {} is still needed.",
    "Perhaps {} could use a better name.",
)
_SHARE_OF_INSIGHTS = 0.6


class Observation(NamedTuple):
    text: str
    scope: str
    confidence: float


def observations(seed: int) -> Iterator[Observation]:
    """Endless. Insights come with high confidence, and idle thoughts with low."""
    chance = random.Random(seed)
    insights = [(place, text) for place, texts in _INSIGHTS.items() for text in texts]
    while True:
        for place, text in chance.sample(insights, len(insights)):
            while chance.random() > _SHARE_OF_INSIGHTS:
                path, symbol = chance.choice([each for each in _INSIGHTS if any(each)])
                doubt = chance.choice(_DOUBTS).format(symbol or path)
                scope = Scope(PROJECT, path, symbol)
                yield Observation(doubt, str(scope), round(chance.uniform(0.2, 0.6), 2))
            scope = Scope(PROJECT, *place)
            yield Observation(text, str(scope), round(chance.uniform(0.75, 0.99), 2))
