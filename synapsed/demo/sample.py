"""The sample repository, a small shop, and the edits that the demo makes to it."""

from dataclasses import dataclass

from synapsed_query.memory.model import Kind

FILES = {
    "README.md": """\
# Corner Shop

A made-up shop for Synapsed's demo. Customers sign in, fill a cart and pay by card.
""",
    "shop/__init__.py": "",
    "shop/sessions.py": '''\
"""Who is signed in."""

import hashlib
import hmac
import secrets
import time


def issue_token(customer_id, sessions):
    """Start a session, and return the token that stands for it."""
    token = secrets.token_urlsafe(32)
    expires_at = time.time() + 15 * 60
    sessions[token] = {"customer": customer_id, "expires_at": expires_at}
    return token


def current_customer(token, sessions):
    """The customer behind a token, or None once it has expired."""
    session = sessions.get(token)
    if session is None or session["expires_at"] < time.time():
        return None
    return session["customer"]


def check_password(password, salt, expected):
    digest = hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)
    return hmac.compare_digest(digest, expected)
''',
    "shop/pricing.py": '''\
"""What an order costs. Every amount is in whole cents."""

FREE_SHIPPING_FROM = 5000


def calc(lines, coupon_percent=0):
    """Add up an order, then take the coupon off."""
    subtotal = sum(line.price * line.quantity for line in lines)
    discount = subtotal * coupon_percent // 100
    return max(subtotal - discount, 0)


def shipping_cost(total, country):
    if total >= FREE_SHIPPING_FROM:
        return 0
    return 490 if country == "NL" else 1290
''',
    "shop/cart.py": '''\
"""What a customer is about to buy."""

from dataclasses import dataclass


@dataclass
class Line:
    sku: str
    price: int
    quantity: int


class Cart:
    def __init__(self):
        self.lines = {}

    def add(self, sku, price, quantity=1):
        line = self.lines.setdefault(sku, Line(sku, price, 0))
        line.quantity += quantity

    def remove(self, sku):
        self.lines.pop(sku, None)
''',
    "shop/stock.py": '''\
"""What is on the shelves."""


class OutOfStock(Exception):
    pass


def reserve(shelves, lines):
    """Take every line off the shelves, or none of them."""
    for line in lines:
        if shelves.get(line.sku, 0) < line.quantity:
            raise OutOfStock(line.sku)
    for line in lines:
        shelves[line.sku] -= line.quantity
''',
    "shop/payments.py": '''\
"""Taking money."""

import time


def charge(gateway, order_id, amount):
    """Charge a card, trying again when the gateway times out."""
    for attempt in range(3):
        try:
            return gateway.charge(amount, idempotency_key=order_id)
        except TimeoutError:
            time.sleep(2**attempt)
    raise TimeoutError(f"Order {order_id} could not be charged.")
''',
    "shop/checkout.py": '''\
"""From a cart to a paid order."""

from shop import payments, pricing, sessions, stock


def place_order(shop, token, cart, order_id, country):
    customer = sessions.current_customer(token, shop.sessions)
    if customer is None:
        raise PermissionError("Sign in first.")
    lines = list(cart.lines.values())
    stock.reserve(shop.shelves, lines)
    total = pricing.calc(lines)
    amount = total + pricing.shipping_cost(total, country)
    return payments.charge(shop.gateway, order_id, amount)
''',
}


@dataclass(frozen=True)
class Scene:
    """A memory that is written at the start, and the edit that later puts it to the test."""

    path: str
    symbol: str
    kind: Kind
    memory: str
    # Replaced in every file.
    old: str
    new: str
    narration: str


SCENES = (
    Scene(
        path="shop/pricing.py",
        symbol="calc",
        kind="convention",
        memory="Totals stay in whole cents. The discount is rounded down, in the shop's favour.",
        old="calc(",
        new="order_total(",
        narration="Renamed calc to order_total. Its memory follows, and stays fresh.",
    ),
    Scene(
        path="shop/sessions.py",
        symbol="issue_token",
        kind="fact",
        memory="A session token is good for 15 minutes, so a slow checkout must sign in again.",
        old="15 * 60",
        new="24 * 60 * 60",
        narration="Made sessions last a day. The memory that says 15 minutes is now stale.",
    ),
    Scene(
        path="shop/pricing.py",
        symbol="shipping_cost",
        kind="decision",
        memory="Shipping is free from 50 euros, counted after the coupon.",
        old="FREE_SHIPPING_FROM = 5000",
        new="FREE_SHIPPING_FROM = 7500",
        narration="Raised a constant that shipping_cost reads. Its memory is now suspect.",
    ),
)
