"""The rule judge against the embedded shop's truth, over random episodes."""

import argparse

from watchoa_assets_tests.shop.random_shopper import random_visits, score_judge

RULE_FINDINGS = ["over_budget", "option_missing", "option_wrong", "option_not_offered", "wrong_product"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=5000, help="for each kind of page")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    header = ["Pages", "The judge has", "Purchases", "False findings", "Misread actions", *RULE_FINDINGS]
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for pages in ("text", "react"):
        visits = random_visits(pages, arguments.episodes, arguments.seed)
        for knows_goal in (False, True):
            score = score_judge(visits, knows_goal)
            recall = [f"{score.found[kind]} of {score.true[kind]}" for kind in RULE_FINDINGS]
            counts = map(str, (score.purchases, len(score.false), len(score.misread)))
            print(f"| {' | '.join((pages, 'the goal' if knows_goal else 'the wording', *counts, *recall))} |")


if __name__ == "__main__":
    main()
