"""Declare the kernel's errors, and the lines that show that a filesystem was mounted anew."""

import polars as pl

from analyzer.rulekit import Message

_WORDINGS = {
    "filesystem": (
        *("EXT4-fs error (device ", "EXT3-fs error (device ", "Aborting journal on device"),
        *("Remounting filesystem read-only", "Shutting down filesystem", "has been shut down due"),
        *("Metadata corruption detected", "Metadata CRC error detected", "metadata I/O error"),
        *("Corruption of in-memory data", "Unmount and run xfs_repair", "): forced readonly"),
        *("BTRFS error (device ", "BTRFS critical (device ", "error -5 reading directory block"),
    ),
    "device": (" error, dev ", "Buffer I/O error on dev", "rejecting I/O to offline device"),
    "hung-task": (" blocked for more than ",),
    "soft-lockup": ("soft lockup - CPU#",),
    "crash": (
        *("Kernel panic - not syncing", "BUG: unable to handle ", "BUG: kernel NULL pointer"),
        *("kernel BUG at ", "Watchdog detected hard LOCKUP"),
    ),
    "conntrack-full": ("table full, dropping packet",),
}
CAUSES = {words: cause for cause, wordings in _WORDINGS.items() for words in wordings}
_DEVICE = r"(?:\(device |error, dev |on dev(?:ice)? |(?:XFS|-fs) \()((?:dm-)?\w+)"
# Drives with no medium, images, a probe of a passive path, and commands that a disk may lack.
_HARMLESS = (
    r"(?:dev(?:ice)? |\()(?:sr|fd|loop|nbd|zram)\d|, sector 0\b|logical block 0, async page read"
    r"|DISCARD|WRITE_ZEROES|operation not supported error"
)

ERROR = Message(
    "kernel-error",
    tuple(CAUSES),
    where=r"(?:XFS|-fs|BTRFS) |error, dev \S+, sector|on dev|offline device|conntrack"
    r"|task .+:\d+ blocked for more than \d+ seconds|lockup - CPU"
    r"|not syncing: |BUG: (?:unable to handle (?:kernel|page)|kernel)|BUG at \S+!|LOCKUP on cpu",
    unless=_HARMLESS,
    fields={
        "words": f"({'|'.join(map(pl.escape_regex, CAUSES))})",
        "device": _DEVICE,
        "process": r"\bcomm ([^\s:]+)|task (\S+?):\d+ blocked|s! \[([^\]]+):\d+\]",
        "disabled": r"(read-?only|Shutting down filesystem|been shut down|Aborting journal)",
    },
    value=r"more than (\d+) seconds|stuck for (\d+)s",
    unit="number",
)
REMOUNTED = Message(
    "filesystem-remounted",
    ("Unmounting Filesystem", "unmounting filesystem", "): mounted filesystem", "Ending clean"),
    fields={"device": _DEVICE},
)
