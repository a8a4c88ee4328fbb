import pytest

from tests.support.repos import repository

SHOP = {
    "shop/__init__.py": "",
    "shop/prices.py": '''
        RATE = 0.2


        def tax(amount):
            """The sales tax on an amount."""
            return amount * RATE


        def discount(amount):
            return amount - 1
    ''',
    "shop/cart.py": """
        from shop.prices import discount, tax


        class Cart:
            def total(self):
                return 10 + tax(10)

            def offer(self):
                return discount(10)
    """,
    "shop/views.py": """
        from shop.cart import Cart


        def checkout(cart: Cart):
            return cart.total()
    """,
    "tests/test_views.py": """
        from shop.cart import Cart
        from shop.views import checkout


        def test_checkout():
            assert checkout(Cart()) == 12
    """,
}


@pytest.fixture
async def shop(synapse, tmp_path):
    root = repository(tmp_path / "shop", SHOP)
    await synapse.index(root, embed=False)
    return root
