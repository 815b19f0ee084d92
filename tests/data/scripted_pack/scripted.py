"""Does what a log tells it to, so that tests of the gate and the fleet depend on no real rule."""

import os
import signal
import time
from pathlib import Path

from analyzer.rulekit import Detection, Message, Rule, Subject, cite

ORDER = Message(
    "scripted-order",
    ("SCRIPTED ",),
    fields={"verb": r"SCRIPTED (\w+)", "sure": r"sure=(\w+)", "about": r"about=(\S+)"},
)


def detect(tables, limits):
    orders = tables[ORDER].rows(named=True)
    ledger = os.environ.get("SCRIPTED_LEDGER")
    if orders and ledger:
        with Path(ledger).open("a") as file:
            print(Path(orders[0]["path"]).parent.name, os.getppid(), os.getpid(), file=file)
    for order in orders if len(orders) >= limits["orders"] else ():
        if order["verb"] == "crash":
            raise ZeroDivisionError("as ordered")
        if order["verb"] == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        elif order["verb"] == "wait":
            while Path(order["about"]).exists():
                time.sleep(0.02)
        elif order["verb"] == "idle":
            if ledger:
                print("a rule may print", flush=True)
        else:
            yield Detection(
                title=f"{order['about']} is in trouble",
                severity=order["verb"],
                confidence=order["sure"],
                subject=Subject("Node", order["about"], node=order["about"]),
                evidence=[cite(order, "Order", "as ordered")],
                start=order["time"],
                facts={"orders": len(orders)},
            )


RULE = Rule("scripted", detect, lambda tables: [tables[ORDER]], (ORDER,))
