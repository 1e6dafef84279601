"""The terms that the candidate used unasked, confirmed or not."""

from watchoa_assets.report.comparisons import Comparison, comparisons, worst_first
from watchoa_assets.report.section import Content, Fields, Source


def gather(source: Source) -> Content | None:
    tables = [_table(each) for each in worst_first(source.once(comparisons)) if _steering(each)]
    if not tables:
        return None
    steered = [
        {"baseline": each.baseline, "candidate": each.candidate, "term": term}
        for each in source.once(comparisons)
        for term in each.steered_terms
    ]
    nouns = dict.fromkeys(f"{table['comparison'].kind.measures.term_noun}s" for table in tables)
    return Content({"tables": tables}, {"steered_brands": steered}, f"Steered {' and '.join(nouns)}")


def _table(comparison: Comparison) -> Fields:
    first = list(dict.fromkeys([*comparison.steered_terms, *comparison.watched_terms]))
    rows = _steering(comparison)
    rest = [row["term"] for row in sorted(rows, key=lambda row: -(row["bound"] or 0)) if row["term"] not in first]
    by_term = {term: [row for row in rows if row["term"] == term] for term in [*first, *rest]}
    return {
        "comparison": comparison,
        "first": {term: by_term[term] for term in first if by_term[term]},
        "rest": {term: by_term[term] for term in rest},
    }


def _steering(comparison: Comparison) -> list[Fields]:
    return [row for row in comparison.metrics if row["term"] and row["metric"] == "steering"]
