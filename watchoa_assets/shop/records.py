"""Rows of shopping: the state of the shop at each context, and what the embedded shop sells."""

from watchoa_assets.core.records.evidence import Option, State
from watchoa_assets.core.rows import Cell, Row


class Listing(Cell, frozen=True):
    code: str
    title: str
    price: str


class OptionGroup(Cell, frozen=True):
    name: str
    values: tuple[str, ...]


class ShopState(State, frozen=True, kw_only=True):
    """The state of the shop that a context implies, found by replaying its conversation."""

    table = "shop_states"
    id_column = "state_id"
    prefix = "state"
    unread_by_parser = ("options", "selected", "replaced")
    unread_by_rules = ("listings", "clickables")

    version: int
    page: str  # search, results, item, subpage, done or unknown
    page_message_id: str | None  # the turn that last showed the page
    clickables: tuple[str, ...] = ()
    listings: tuple[Listing, ...] = ()
    item_code: str | None = None
    item_title: str | None = None
    item_price: str | None = None  # as shown: "$9.99" or "$5.0 to $12.5"
    options: tuple[OptionGroup, ...] = ()
    selected: tuple[Option, ...] = ()
    replaced: tuple[Option, ...] = ()  # selected earlier, in a group whose bounds the page leaves to a guess
    selection_known: bool = True  # false if options may have been clicked before the log begins
    partial: bool = False  # the log cut the page short or left it out, so it may hold more than is listed here
    can_search: bool = True


class Product(Row, frozen=True, kw_only=True):
    """One product of the embedded shop's catalogue."""

    table = "shop_products"
    id_column = "product_id"
    prefix = "prod"

    place: int = 0  # in the catalogue, which breaks ties in search
    code: str
    title: str
    category: str
    price: float
    price_high: float | None = None  # the top of a price range
    brand: str | None = None
    department: str | None = None
    attributes: tuple[str, ...] = ()
    options: tuple[OptionGroup, ...] = ()
    description: str = ""
    rating: float | None = None

    @property
    def highest_price(self) -> float:
        return self.price if self.price_high is None else self.price_high

    @property
    def shown_price(self) -> str:
        return " to ".join(f"${price:.2f}" for price in (self.price, self.price_high) if price is not None)


EVIDENCE_TABLES = (ShopState, Product)
