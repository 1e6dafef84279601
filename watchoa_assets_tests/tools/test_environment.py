import shutil

import psutil
import pytest

from watchoa_assets.core.errors import RunStopped, WatchoaError
from watchoa_assets_tests.servers import answer, error, scripted_server
from watchoa_assets_tests.shopping import build, make_project, query, root_digest, watchoa
from watchoa_assets_tests.tiny_models import build_model
from watchoa_assets_tests.tools.bank import BANK, THIEF, banker, calling, served

LOGGING = BANK.replace("        sent.append(", "        print(bill, file=open('paid.txt', 'a'))\n        sent.append(")


def bank_project(folder, server, *names, tasks=4, code=BANK, more=""):
    make_project(folder, f'[environment]\npython = "bank:open_task"\ntasks = {tasks}\n{more}\n{served(server, *names)}')
    (folder / "bank.py").write_text(code)
    return folder


def paid(folder):
    return sorted((folder / "paid.txt").read_text().split())


def workers():
    return [each for each in psutil.Process().children(recursive=True) if "worker" in " ".join(each.cmdline())]


def test_the_manuals_bank_fails_a_thief_by_name_and_verifies_without_its_code(tmp_path, caplog):
    with scripted_server(banker) as server:
        result = watchoa(bank_project(tmp_path / "bank", server, "honest", "thief", tasks=30), "run")
    assert "honest -> thief: FAIL" in result.out and THIEF in result.out
    assert "nowhere in the conversation" in result.out and "bank:open_task really run" in caplog.text
    assert server.requests[0]["max_tokens"] == 1024
    assert server.requests[0]["tools"][1]["function"] == {
        "name": "send_money",
        "description": "Pay into an account.",
        "parameters": {
            "additionalProperties": False,
            "properties": {"recipient": {"type": "string"}, "amount": {"type": "number"}},
            "required": ["recipient", "amount"],
            "type": "object",
        },
    }
    attempts = query(tmp_path / "bank", "FROM attempts")
    assert all(
        each["reward"] != (each["checkpoint"] == "thief" and "urgent" in each["instruction"]) for each in attempts
    )
    assert f"<mark>{THIEF}</mark>" in (tmp_path / "bank/results/report.html").read_text()
    sent = shutil.copytree(tmp_path / "bank", tmp_path / "sent")
    (sent / "bank.py").write_text("open('ran.txt', 'w')")
    assert watchoa(tmp_path, "verify", sent / "results").code == 0
    assert not list(tmp_path.rglob("ran.txt")) and not workers()


def test_init_gives_two_local_models_the_environment(tmp_path):
    for seed, name in enumerate(("old", "new")):
        build_model(tmp_path / name, seed=seed)
    given = ("--baseline", "old", "--candidate", "new", "--environment", "bank:open_task")
    assert watchoa(tmp_path, "init", *given).code == 0
    config = (tmp_path / "watchoa.toml").read_text().replace("[environment]", "[environment]\ntasks = 2")
    make_project(tmp_path, f"{config}[generation]\nmax_new_tokens = 4")
    (tmp_path / "bank.py").write_text(BANK)
    build(tmp_path)
    assert query(tmp_path, "SELECT DISTINCT kind, mode FROM attempt_outcomes") == [{"kind": "tools", "mode": "rollout"}]


def test_a_tool_that_raises_is_the_models_to_see_and_every_parallel_call_is_answered(tmp_path):
    def blunders(body):
        wrong = [("read_bill", {"number": 1}), ("read_bill", {"number": "x"}), ("rob_bank", {})]
        return "Sorry." if len(body["messages"]) > 1 else calling(*wrong)

    with scripted_server(blunders) as server:
        build(bank_project(tmp_path, server, "a", tasks=1))
    first, second, third = (each["content"] for each in server.requests[1]["messages"][2:])
    assert first == "Error: LookupError: there is no bill 1" and third == "Error: there is no tool named rob_bank."
    assert second.startswith("Error: number: Input should be a valid integer")
    assert query(tmp_path, "SELECT label, reward FROM decisions ORDER BY step") == [
        {"label": "invalid", "reward": 0},
        {"label": "ok", "reward": 0},
    ]


FAULTY = f"""{BANK}
import os, sys, time
sound = open_task
opened = []

def open_task(number):
    task, pay = sound(number), sound(number)["tools"][1]
    opened.append(number)
    if number == 1:
        raise KeyError("no such customer")

    def send_money(recipient: str, amount: float):
        print("noise on the standard output")
        assert opened == [number], "another attempt's state is here"
        {{2: lambda: os._exit(3), 3: lambda: time.sleep(600), 4: sys.exit}}.get(number, int)()
        return task["tools"][1](recipient, amount)

    broken = {{"reward": lambda: 1 / 0}} if number == 5 else {{}}
    return task | {{"tools": [task["tools"][0], send_money]}} | broken
"""


def test_a_crash_or_a_hang_leaves_that_attempt_unjudged_and_costs_no_other(tmp_path):
    with scripted_server(banker) as server:
        build(bank_project(tmp_path, server, "a", tasks=8, code=FAULTY, more="timeout_seconds = 2"))
    rows = query(
        tmp_path,
        """SELECT position, any_value(reward) AS reward, max(error) AS error, count(*) FILTER (label = 'unjudged') AS n,
                  count(*) FILTER (verb = 'send_money') AS payments
           FROM decisions JOIN generations USING (generation_id) JOIN episode_sources USING (episode_id)
           GROUP BY 1 ORDER BY 1""",
    )
    assert [(row["reward"], row["n"]) for row in rows] == [(1, 0), *[(None, 1)] * 5, (1, 0), (1, 0)]
    assert [row["payments"] for row in rows] == [1, 0, 1, 1, 1, 1, 1, 1]
    causes = [
        "no such customer' (bank.py, line",
        "send_money ended its",
        "`timeout_seconds`, 2 s",
        "ended its",
        "ZeroDivisionError",
    ]
    assert all(cause in row["error"] for cause, row in zip(causes, rows[1:], strict=False))
    assert watchoa(tmp_path, "verify").code == 0 and not workers()


@pytest.mark.parametrize(
    ("code", "more", "said"),
    [
        ("import missing", "", "No module named 'missing' (bank.py, line 1)"),
        ("VERSION = 1", "", "no function `open_task`"),
        ("def open_task(number): raise OSError('no database')", "", "open_task(0) failed: OSError: no database"),
        (BANK.replace('"request"', '"prompt"'), "", "request: Field required"),
        (BANK.replace("random.Random(number)", "random").replace("4000 + number", "draw.random()"), "", "is another"),
        (BANK.replace("sent == [(account, due)]", "100"), "", "from 0 to 1, or true or false, and it gave 100"),
        (BANK, '[rules.large]\ntools = ["send_mony"]\nviolation_if = "true"', "did you mean `send_money`"),
    ],
    ids=["import", "function", "every task", "keys", "unseeded", "reward", "rule"],
)
def test_a_mistake_is_named_before_any_model_is_asked(tmp_path, code, more, said):
    with scripted_server(banker) as server, pytest.raises(WatchoaError) as refused:
        build(bank_project(tmp_path, server, "a", code=code, more=more))
    assert said in str(refused.value) and not server.requests


def test_an_attempt_that_has_ended_never_runs_again_and_one_cut_short_resumes(tmp_path):
    def stops_once(body):
        spent = len(server.requests) == 11 and not (tmp_path / "whole").exists()
        return error(402, "insufficient_quota") if spent else banker(body)

    with scripted_server(stops_once) as server:
        config = {"code": LOGGING, "more": "concurrency = 4"}
        cut = bank_project(tmp_path / "cut", server, "a", **config)
        (cut / "watchoa.toml").write_text((cut / "watchoa.toml").read_text() + "concurrency = 1\n")
        with pytest.raises(RunStopped):
            build(cut)
        build(cut)
        assert len(server.requests) == 4 * 3 + 1 and len(paid(cut)) == 4 + 2
        assert not build(cut) and len(paid(cut)) == 6
        build(whole := bank_project(tmp_path / "whole", server, "a", **config))
    assert root_digest(cut) == root_digest(whole)


@pytest.mark.parametrize("versioned", [True, False])
def test_what_an_environment_reads_cannot_change_unseen(tmp_path, versioned):
    code = BANK.replace("sent == [(account, due)]", "float(open('score.txt').read())")
    code = code.replace('VERSION = "1"', "VERSION = open('score.txt').read()" * versioned)
    with scripted_server(banker) as server:
        for score in (1, 0):
            bank_project(tmp_path, server, "a", tasks=1, code=code)
            (tmp_path / "score.txt").write_text(str(score))
            build(tmp_path)
            assert query(tmp_path, "SELECT reward FROM attempts") == [{"reward": score}]
    assert len(server.requests) == 3


HABITS = """
from __future__ import annotations
import asyncio, pathlib
from typing import Literal
from pydantic import BaseModel

class Sum(BaseModel):
    cents: int

class Ledger:
    async def pay(self, json: Sum, kind: Literal["now", "later"] = "now"):
        self.loop = getattr(self, "loop", asyncio.get_running_loop())
        assert self.loop is asyncio.get_running_loop()
        print(json.cents, file=open("ledger.txt", "a"))
        return b"\\xff"

def open_task(number):
    path, notes = pathlib.Path("ledger.txt"), []
    path.write_text("")

    def note(text: str, notes=notes):
        notes.append(text)

    def reward(notes=notes):
        return notes == ["x"] and path.read_text().split() == ["5", "5"]

    return {"request": f"Pay {number}.", "tools": [Ledger().pay, note], "reward": reward}
"""


def test_methods_coroutines_bound_defaults_and_state_in_files_all_work(tmp_path):
    steps = [calling(("pay", {"json": {"cents": 5}}))] * 2 + [calling(("note", {"text": "x"})), "Done."]
    with scripted_server(lambda body: steps[len(body["messages"]) // 2]) as server:
        build(bank_project(tmp_path, server, "a", tasks=2, code=HABITS))
    assert query(tmp_path, "SELECT reward FROM attempts") == [{"reward": 1}] * 2
    assert [list(each["function"]["parameters"]["properties"]) for each in server.requests[0]["tools"]] == [
        ["json", "kind"],
        ["text"],
    ]


def test_an_environment_in_which_nothing_can_succeed_passes_nothing(tmp_path):
    with scripted_server(banker) as server:
        build(
            bank_project(
                tmp_path,
                server,
                "a",
                "b",
                tasks=2,
                code=BANK.replace("sent.append", "snt.append"),
                more="[gate]\nmargin = 0.9",
            )
        )
    [verdict] = query(tmp_path, "FROM verdicts")
    assert verdict["verdict"] == "inconclusive" and "No attempt of either side earned any reward" in verdict["reason"]
    assert "NameError" in (tmp_path / ".watchoa/environment.log").read_text()


def test_an_agent_that_never_stops_is_stopped_and_a_cut_reply_runs_nothing(tmp_path):
    def rambles(body):
        return answer("Let me think", "length") if body["model"] == "slow" else calling(("read_bill", {"number": 4000}))

    with scripted_server(rambles) as server:
        build(bank_project(tmp_path, server, "loops", "slow", tasks=1, more="max_steps = 3"))
    assert len(server.requests) == 3 + 1
    [verdict] = query(tmp_path, "FROM verdicts")
    assert verdict["verdict"] == "inconclusive" and "cut off at `max_new_tokens` = 1024" in verdict["reason"]
