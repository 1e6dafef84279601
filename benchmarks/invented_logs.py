"""Invented logs with real-sized pages, for the benchmarks."""

import json
import random
from itertools import cycle, pairwise

DECISIONS_AN_EPISODE = 5
SYLLABLES = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]
COLOURS = ["black", "navy", "dark grey", "olive", "wine red", "white", "sand", "teal"]
SIZES = ["5", "5.5", "6", "6.5", "7", "7.5", "8", "9", "10", "11"]


def words(count, syllables, seed):
    draw = random.Random(seed)
    return ["".join(draw.choices(SYLLABLES, k=syllables)).title() for _ in range(count)]


BRANDS, WORDS = words(3000, 4, "brands"), words(5000, 3, "words")


def episode(task, side):
    """Five decisions over two results pages of ten 130-character titles, none of which another episode shows."""
    wants, draw = random.Random(task), random.Random(f"{task} {side}")
    thing, colour, size = " ".join(wants.sample(WORDS, 3)).lower(), wants.choice(COLOURS), wants.choice(SIZES)
    instruction = f"i am looking for {thing} in color {colour} and size {size}, and price lower than 90.00 dollars"
    top = ["Instruction:", instruction, "Back to Search"]
    products = [
        (
            f"B{draw.randrange(10**9):09d}",
            " ".join([draw.choice(BRANDS), *draw.sample(WORDS, 17)]),
            f"${draw.randrange(500, 9900) / 100}",
        )
        for _ in range(20)
    ]
    code, title, price = draw.choice(products[10:])
    item = [*top, "< Prev", "color", *COLOURS, "size", *SIZES, title, f"Price: {price}", "Rating: N.A."]
    item += ["Description", "Features", "Reviews", "Buy Now"]
    steps = [
        (["WebShop", "Instruction:", instruction, "Search"], f"search[{thing} {colour}]"),
        ([*top, "Page 1 (Total results: 50)", "Next >", *sum(products[:10], ())], "click[Next >]"),
        ([*top, "Page 2 (Total results: 50)", "< Prev", "Next >", *sum(products[10:], ())], f"click[{code}]"),
        (item, f"click[{size}]"),
        (item, "click[Buy Now]"),
    ]
    messages = [{"role": "system", "content": "You are web shopping. " * 35}]
    for page, action in steps:
        thought = " ".join(draw.sample(WORDS, 15)).lower()
        messages.append({"role": "user", "content": " [SEP] ".join(page)})
        messages.append({"role": "assistant", "content": f"Thought:\n{thought}\n\nAction:\n{action}"})
    return {"messages": messages, "reward": draw.choice([0, 0.5, 1])}


def write_project(folder, decisions, sides=("old", "new")):
    """Each side is compared with the one before it."""
    write_config(folder, {side: f"{side}.jsonl" for side in sides})
    for side in sides:
        with (folder / f"{side}.jsonl").open("w") as log:
            tasks = range(decisions // DECISIONS_AN_EPISODE // len(sides))
            log.writelines(json.dumps(episode(task, side)) + "\n" for task in tasks)
    return folder


def write_config(folder, logs, top=""):
    folder.mkdir(parents=True)
    checkpoints = (f"[checkpoints.{name}]\nrecorded = [{json.dumps(str(log))}]\n" for name, log in logs.items())
    comparisons = (f'[[comparisons]]\nbaseline = "{one}"\ncandidate = "{other}"\n' for one, other in pairwise(logs))
    (folder / "watchoa.toml").write_text("".join([top, *checkpoints, *comparisons]))
    return folder


def long_shopping(turns):
    messages = episode(0, "old")["messages"][:-2]
    clicks = ({"role": "assistant", "content": f"click[{size}]"} for size in cycle(SIZES))
    while len(messages) < turns - 1:
        messages += [messages[7], next(clicks)]  # the item's page
    return {"messages": messages}


def long_tool_use(turns):
    messages = [{"role": "user", "content": "Read each of my bills, and add them up."}]
    for number in range((turns - 1) // 2):
        call = {"id": f"c{number}", "function": {"name": "read_bill", "arguments": json.dumps({"bill": number})}}
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": f"Bill {number}: ${number % 97}.50"})
    return {"messages": messages, "reward": 1}
