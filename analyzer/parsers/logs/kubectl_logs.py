"""Find the output of `kubectl logs` in a paste, and whose log the command asked for."""

import re

import polars as pl

_TOOL = r"(?:oc|omc|omg|kubectl|k)(?:\.exe)? "
_LOGS_COMMAND = rf"(?:^|[ `]){_TOOL}((?:-[^ ]+ (?:[^ -][^ ]* )?)*logs [^|;&>`]*)"
_ANY_COMMAND = rf"^ *(?:(?:\[[^\]]+\] ?|[^ ]*)[$#%>] +)?{_TOOL}[a-z-]"
_SHELL_PROMPT = r"^ *(?:\$|(?:\[[^\]]+@[^\]]+\] ?|[A-Za-z0-9_.-]+@[^ ]+)[$#])(?: +[a-z./]| *$)"
_OPTION_WITH_VALUE = re.compile(
    r"(?<!\S)(-[cnl]|--(?:container|namespace|selector|tail|since(?:-time)?|context|kubeconfig))"
    r"[ =]+(\S+)"
)
_TARGET = pl.Schema(
    {
        **dict.fromkeys(("command", "namespace", "pod", "container", "workload"), pl.String()),
        "is_previous": pl.Boolean(),
    }
)


def by_command(lines: pl.DataFrame) -> pl.DataFrame:
    """Start a `section` at each prompt. Of what kubectl prints, keep only logs.

    `command` is set to the arguments of the section's `kubectl logs`, if it has one.
    """
    raw, prompt = pl.col("raw"), pl.col("prompt")
    # One pattern for all of these would take four times as long.
    text = pl.when(~pl.col("is_log")).then(raw)
    mentions_logs = pl.when(text.str.contains(" logs ", literal=True)).then(raw)
    is_command = text.str.contains(f"{_ANY_COMMAND}|{_SHELL_PROMPT}")
    is_command |= mentions_logs.str.contains(_LOGS_COMMAND)
    prompts = lines.select(prompt=pl.when(is_command).then(raw))
    if not prompts["prompt"].count():
        return lines
    section = pl.when(prompt.is_not_null()).then("line").forward_fill().over("track")
    is_other = prompt.str.contains(_ANY_COMMAND) & ~prompt.str.contains(_LOGS_COMMAND)
    return (
        lines.hstack(prompts)
        .with_columns(
            section=section.fill_null(0), command=prompt.str.extract(_LOGS_COMMAND), other=is_other
        )
        .with_columns(pl.col("command", "other").first().over("track", "section"))
        .filter(prompt.is_null(), ~pl.col("other").fill_null(False))
        .drop("prompt", "other")
    )


def targets(commands: pl.Series) -> pl.DataFrame:
    """Return, for each distinct `command`, whose log it asks for."""
    return pl.DataFrame(map(_target, set(commands) - {None}), _TARGET)


def _target(command: str) -> dict[str, object]:
    options = dict(_OPTION_WITH_VALUE.findall(command))
    words = _OPTION_WITH_VALUE.sub("", command).split()
    _, target, after_target, *_ = *(word for word in words if not word.startswith("-")), "", ""
    kind, _, name = target.rpartition("/")
    is_pod = kind in ("", "po", "pod", "pods")
    # In a sentence, the word after the pod is not its container.
    names_container = words[-1] == after_target and after_target[-1].isalnum()
    container = options.get("-c") or options.get("--container")
    return {
        "command": command,
        "namespace": options.get("-n") or options.get("--namespace"),
        "pod": (name.rstrip(":.,") or None) if is_pod else None,
        "container": container or (after_target if names_container else None),
        "workload": None if is_pod else name,
        "is_previous": not {"-p", "--previous", "--previous=true"}.isdisjoint(words),
    }
