"""Synthetic logs in the formats of real bundles."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

START = datetime(2024, 3, 5, tzinfo=UTC)
_LINES_PER_CHUNK = 50_000

_VERBS = "Syncing Reconciling Updated Observed Deleted Skipping Processing Mounted Finished Queued"
_NOUNS = (
    "pod volume endpoint secret route service operator deployment container lease watch sandbox"
)
_WORDS = (
    "for the in with status update failed to error node request from cache not ready waiting of"
    " peer connection on and has been created because revision client is already health check"
    " timeout drain"
)
_DETAILS = [
    'pod="openshift-<word>/<word>-<hex>-<word>"',
    'podUID="<hex><hex>-<hex>"',
    'containerID="cri-o://<hex><hex><hex><hex><hex><hex><hex><hex>"',
    'url="https://<address>:6443/api/v1/namespaces/<word>/configmaps?resourceVersion=<number>"',
    'duration="<number>µs"',
    'volumeName="kubernetes.io/projected/<hex><hex>-kube-api-access-<word>"',
    "generation=<number>",
    'probeType="Readiness" status="ready"',
]
_THROTTLED = (
    "Waited for 1.<number>s due to client-side throttling, not priority and fairness, request:"
    " GET:https://<address>:6443/api/v1/namespaces/<word>/pods"
)
_EVENT = (
    'Event(v1.ObjectReference{Kind:"Deployment", Namespace:"openshift-<word>-operator",'
    ' Name:"<word>-operator", UID:"<word>", APIVersion:"apps/v1", ResourceVersion:"",'
    " FieldPath:\"\"}): type: 'Normal' reason: 'ConfigMapUpdated' Updated ConfigMap/<word>"
    " -n openshift-<word> because it changed"
)
_REFUSED = (
    'failed to list *v1.Secret: Get "https://<address>:6443/api/v1/namespaces/<word>/secrets":'
    " dial tcp <address>:6443: connect: connection refused"
)
# What the rules look for and healthy clusters log anyway, by rough frequency in real bundles.
_ROUTINE_HITS = [
    *[_THROTTLED, _EVENT] * 6,
    *[_REFUSED] * 2,
    '"Error updating node status, will retry" err="error getting node \\"<word>\\":'
    ' nodes \\"<word>\\" not found"',
    "error retrieving resource lock openshift-<word>/<word>-lock: etcdserver: leader changed",
    "Unable to decode an event from the watch stream: http2: client connection lost",
]
_ETCD_HITS = [
    'apply request took too long","took":"1<digit><digit>.<number>ms","expected-duration":"100ms",'
    '"prefix":"read-only range ","request":"key:/kubernetes.io/<word>/<hex>'
]


class LogWriter:
    def __init__(self, seed: int, hit_share: float) -> None:
        self._numbers = np.random.default_rng(seed)
        self._hit_share = hit_share
        choose = random.Random(seed)
        self._ordinary = [_ordinary_template(choose) for _ in range(3000)]

    def write(
        self,
        path: Path,
        form: str,
        size: int,
        *,
        hits: Sequence[str] = (),
        seconds: float = 6 * 3600,
    ) -> int:
        """Write about `size` bytes that span about `seconds`; returns how many lines are hits."""
        path.parent.mkdir(parents=True, exist_ok=True)
        hits = hits or (_ETCD_HITS if form == "zap" else _ROUTINE_HITS)
        hit_count = 0
        with path.open("wb") as file:
            for lines in self._chunks(form, size, hits, seconds):
                lines.select("line").write_csv(file, include_header=False, quote_style="never")
                hit_count += int(lines["hit"].sum())
        return hit_count

    def _chunks(
        self, form: str, size: int, hits: Sequence[str], seconds: float
    ) -> Iterator[pl.DataFrame]:
        ordinary = (
            [text.replace('"', "'") for text in self._ordinary] if form == "zap" else self._ordinary
        )
        parts = _split([*hits, *ordinary])
        written = 0
        while written < size:
            count = min(_LINES_PER_CHUNK, (size - written) // 250 + 1)
            is_hit = self._numbers.random(count) < self._hit_share
            # A few templates make most of a real log.
            common = (self._numbers.random(count) ** 3 * len(ordinary)).astype(int) + len(hits)
            rows = parts[np.where(is_hit, self._numbers.integers(0, len(hits), count), common)]
            messages = self._filled(rows)
            ends = (
                written + (messages.str.len_bytes() + _PREFIX_BYTES[form]).cast(pl.Int64).cum_sum()
            )
            time = pl.lit(START) + (ends / size * seconds * 1e6).cast(pl.Int64).cast(pl.Duration)
            lines = pl.select(
                time=time,
                message=messages,
                hit=pl.Series(is_hit),
                number=pl.Series(self._numbers.integers(0, 900, count)),
            )
            yield lines.with_columns(line=_line(form))
            written = ends[-1]

    def _filled(self, rows: pl.DataFrame) -> pl.Series:
        pieces = []
        for index in range(rows.width // 2):
            draws = pl.Series(self._numbers.integers(0, 1 << 16, len(rows)))
            slot = rows[f"slot{index}"].cast(pl.Int64) * (1 << 16) + draws
            pieces += [rows[f"text{index}"], _VALUES.gather(slot)]
        return pl.select(pl.concat_str(pieces, ignore_nulls=True)).to_series()


def _ordinary_template(choose: random.Random) -> str:
    words = " ".join(choose.choices(_WORDS.split(), k=choose.randint(1, 6)))
    details = " ".join(
        choose.sample(_DETAILS[:-1] if choose.random() < 0.9 else _DETAILS, choose.randint(1, 4))
    )
    return f'"{choose.choice(_VERBS.split())} {choose.choice(_NOUNS.split())} {words}" {details}'


_SLOTS: dict[str, Callable[[int], str]] = {
    "word": lambda n: (nouns := _NOUNS.split())[n % len(nouns)],
    "hex": lambda n: f"{n * 2654435761 % (1 << 32):08x}",
    "number": lambda n: str(n * 13),
    "digit": lambda n: str(n % 10),
    "address": lambda n: f"10.0.{n % 4}.{n % 7 + 2}",
}
_VALUES = pl.Series([make(n) for make in _SLOTS.values() for n in range(1 << 16)])


def _split(templates: Sequence[str]) -> pl.DataFrame:
    """A row per template, in which fixed text and slots alternate."""
    rows = []
    for template in templates:
        parts = [*re.split(f"<({'|'.join(_SLOTS)})>", template), None]
        row: dict[str, object] = {f"text{n}": text for n, text in enumerate(parts[0::2])}
        rows.append(
            row | {f"slot{n}": slot and [*_SLOTS].index(slot) for n, slot in enumerate(parts[1::2])}
        )
    return pl.DataFrame(rows, infer_schema_length=None)


_PREFIX_BYTES = {"klog": 50, "pod": 81, "cri": 90, "journal": 104, "zap": 124}


def _line(form: str) -> pl.Expr:
    def time(layout: str) -> pl.Expr:
        return pl.col("time").dt.to_string(layout)

    runtime = time("%Y-%m-%dT%H:%M:%S%.9fZ")
    level = pl.when("hit").then(pl.lit("W")).otherwise(pl.lit("I"))
    host = pl.col("number") % 3
    pid = pl.format("   257{}", host) if form == "journal" else pl.lit("      1")
    klog = pl.format(
        "{}{} {} controller.go:{}] {}", level, time("%m%d %H:%M:%S%.6f"), pid, "number", "message"
    )
    zap = [
        pl.lit('{"level":"info","ts":"'),
        time("%Y-%m-%dT%H:%M:%S%.6fZ"),
        pl.lit('","caller":"etcdserver/util.go:170","msg":"'),
        "message",
        pl.lit('"}'),
    ]
    return {
        "klog": klog,
        "pod": runtime + " " + klog,
        "cri": runtime + " stderr F " + klog,
        "journal": pl.format(
            "{} master-{} kubenswrapper[257{}]: {}", time("%b %d %H:%M:%S%.6f"), host, host, klog
        ),
        "zap": runtime + " " + pl.concat_str(zap),
    }[form]
