"""Where a comparison that runs in batches looks at its verdict, and the share of `alpha` that each look may spend.

The price of several looks is a last one that is stricter than a single look would be.
"""

from typing import NamedTuple

from watchoa_assets.core import ids


class Look(NamedTuple):
    tasks: int  # in all, so far
    alpha: float


def looks(first: int, most: int, alpha: float) -> list[Look]:
    """Each doubles the tasks, and spends in proportion to those that it adds.

    The shares sum to `alpha`, so a wrong pass at any look is no likelier than that, and neither is a wrong fail. This
    takes nothing on trust about how the looks are correlated, and so holds for exact tests of rare events too.
    """
    sizes = [min(first, most)]
    while sizes[-1] < most:
        sizes.append(most if 3 * sizes[-1] > most else 2 * sizes[-1])  # a small last batch would have little to spend
    added = (size - before for before, size in zip([0, *sizes], sizes, strict=False))
    return [Look(size, ids.rounded(alpha * more / most)) for size, more in zip(sizes, added, strict=True)]
