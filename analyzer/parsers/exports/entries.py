"""Find the records in a table of fields, and what their wrappers say about each."""

import polars as pl

from analyzer.parsers.exports import syntax

# Matched against `parent.key` in lower case, with nothing but letters, digits and that dot.
_IN_KUBERNETES = r"(?:\.|kubernetes|k8s|kube|labels)"
_ROLES = {
    "stamp": r"\.(?:time(?:stamp|generated(?:utc)?|unixnano)?|ts|date|(?:event|message)time"
    r"|realtimetimestamp)$",
    "pod": rf"{_IN_KUBERNETES}pod(?:name)?$",
    "namespace": rf"{_IN_KUBERNETES}(?:pod)?namespace(?:name)?$",
    "container": rf"{_IN_KUBERNETES}container(?:name)?$",
    "node": rf"{_IN_KUBERNETES}node(?:name)?$|kubernetes\.?host$",
    "host": r"\.(?:host|hostname|computer)$",
    "tag": r"\.(?:syslogidentifier|ident)$",
    "command": r"\.(?:comm|systemdunit|unit)$",
    "pid": r"\.pid$",
    "file": r"\.(?:source|filename|(?:log)?filepath|logstream(?:name)?)$|file\.path$",
}
WRAPPER_COLUMNS = ("stamp", "pod", "namespace", "container", "host", "tag", "pid", "file")
"""What a wrapper can say about a record."""
_RECORD_NAME = r"\.(?:log|message|textpayload|raw|line|logmessage|logentry|body|content|msg)$"
_GENERIC_KEYS = ["name", "value", "stringValue", "intValue"]
_DATADOG_TAG = r"^(pod_name|kube_namespace|kube_container_name|kube_node):(.+)"
_DEEPEST = 16
_KEY, _VALUE, _DEPTH, _STEP = pl.col("key"), pl.col("value"), pl.col("depth"), pl.col("step")


def entries(fields: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each record: its `row` and `text`, and the `WRAPPER_COLUMNS`."""
    fields = _with_names(_with_keys_by_place(_with_parents(fields)))
    records = _records(fields)
    if records.is_empty():
        return records.select(
            "row", "text", **dict.fromkeys(WRAPPER_COLUMNS, pl.lit(None, pl.String))
        )
    records = _with_wrapper(records, fields).with_columns(
        host=pl.coalesce("node", "host"),
        tag=pl.coalesce("tag", "command"),
        # Elsewhere `source` is a line of code, a pipe or a product's name.
        file=pl.col("file").str.extract(r"^(?:.*\.go\b.*|std(?:out|err)|(.+))$"),
    )
    return _joined(records).select("row", "text", *WRAPPER_COLUMNS)


def _with_parents(fields: pl.DataFrame) -> pl.DataFrame:
    """Add `index` and `depth`, the enclosing bracket (`opener`, `parent`) and the `place` in it."""
    depth = _STEP.cum_sum() + (_STEP == -1)
    # OpenTelemetry and CloudWatch write a field as {"key": NAME, "value": VALUE}.
    is_pair = (_KEY == "value") & _KEY.shift().is_in(["key", "field"])
    tag = pl.when(_KEY.is_null()).then(_VALUE).str.extract_groups(_DATADOG_TAG).struct
    fields = fields.with_row_index("index").with_columns(
        depth=(depth - depth.min() + 1).clip(1, _DEEPEST),
        key=pl.when(is_pair).then(_VALUE.shift()).otherwise(pl.coalesce(tag[0], _KEY)),
        value=pl.coalesce(tag[1], _VALUE),
    )
    opener = pl.when(step=1).then("index").forward_fill().over("depth")
    return fields.with_columns(opener=opener).with_columns(
        parent=_KEY.gather(pl.col("opener")), place=pl.col("index") - pl.col("opener")
    )


def _with_keys_by_place(fields: pl.DataFrame) -> pl.DataFrame:
    """Give a key to each value in a list of lists, such as Loki's `[time, line]`."""
    in_row = _KEY.is_null() & pl.col("parent").is_null()
    is_time = in_row & _VALUE.str.contains(f"^{syntax.STAMP}$")
    return fields.with_columns(
        key=pl.when(is_time)
        .then(pl.lit("time"))
        .when(in_row & (pl.col("place") == 2) & _VALUE.shift().str.contains(r"^1[0-9]{18}$"))
        .then(pl.lit("line"))
        .when(in_row)
        .then(pl.col("place").cast(pl.String))
        .otherwise(_KEY)
    )


def _with_names(fields: pl.DataFrame) -> pl.DataFrame:
    """Add each field's `name`, which is `parent.key`, and the `role` that the name suggests."""
    names = fields.select("parent", "key").unique()
    parent, key = (
        pl.col(each).str.to_lowercase().str.replace_all("[^a-z0-9]", "").fill_null("")
        for each in ("parent", "key")
    )
    is_generic = _KEY.is_null() | _KEY.is_in(_GENERIC_KEYS)
    name = pl.when(is_generic).then("." + parent).otherwise(parent + "." + key)
    role = pl.coalesce(
        pl.when(pl.col("name").str.contains(pattern)).then(pl.lit(role))
        for role, pattern in _ROLES.items()
    )
    names = names.with_columns(name=name).with_columns(
        role=pl.when(~parent.is_in(["agent", "observer"])).then(role)  # These name the shipper.
    )
    return fields.join(
        names, on=["parent", "key"], how="left", nulls_equal=True, maintain_order="left"
    )


def _records(fields: pl.DataFrame) -> pl.DataFrame:
    """Return the fields that hold a record, with its `text`."""
    start = _VALUE.str.head(400)
    has_header = start.str.contains(syntax.RECORD) | start.str.contains(syntax.PROCESS)
    # The numbers in a line of prose beside the JSON are fields too, but never records.
    is_string = pl.col("token").str.ends_with('"').fill_null(True)
    values = fields.filter(_VALUE.is_not_null(), is_string, pl.col("role").is_null())
    names = (
        values.group_by("name")
        .agg(headers=has_header.sum(), count=pl.len(), size=_VALUE.str.len_bytes().sum())
        .with_columns(is_usual=pl.col("name").str.contains(_RECORD_NAME))
        .filter((pl.col("headers") > 0) | pl.col("is_usual"))
        .sort("headers", "count", "size", "name", descending=True)  # A copy may be shortened.
        .with_row_index("rank")
    )
    records = values.join(names, on="name", maintain_order="left").with_columns(text=_VALUE)
    # A program that relays a `line` of another says only that in its own `msg`.
    relaying = records.filter(_KEY == "line", pl.col("headers") > 0)["opener"].implode()
    records = records.filter(~((_KEY == "msg") & pl.col("opener").is_in(relaying)).fill_null(False))
    return _whole_objects(_without_repeats(records), fields)


def _without_repeats(records: pl.DataFrame) -> pl.DataFrame:
    """Drop the second copy of a record, as in Elastic's `event.original` or Ansible's `stdout`."""
    if records["rank"].n_unique() < 2:
        return records
    text, rank = pl.col("text").str.strip_chars(), pl.col("rank")

    def repeats(distance: int) -> pl.Expr:
        other = text.shift(distance)
        overlaps = text.str.contains(other, literal=True) | other.str.contains(text, literal=True)
        return (overlaps & (rank > rank.shift(distance))).fill_null(False)

    return records.filter(~pl.any_horizontal(map(repeats, (-2, -1, 1, 2))))


def _whole_objects(records: pl.DataFrame, fields: pl.DataFrame) -> pl.DataFrame:
    """Take the object around `msg` as the text, where a log shipper has parsed a JSON record."""
    parsed = records.filter(_KEY == "msg", pl.col("headers") == 0).drop_nulls(["token", "opener"])
    if parsed.is_empty():
        return records
    ends = fields.filter(step=-1).select("opener", end="index")
    token = pl.col("token")
    follows_value = (_STEP >= 0) & (_STEP.shift() <= 0)
    tokens = fields.select(pl.when(follows_value).then("," + token).otherwise(token)).to_series()
    objects = (
        parsed.join(ends, on="opener")
        .select("index", part=pl.int_ranges(pl.col("opener") + 1, pl.col("end") + 1))
        .explode("part")
        .with_columns(token=pl.lit(tokens).gather(pl.col("part")))
        .group_by("index")
        .agg(whole="{" + token.str.join(""))
    )
    records = records.join(objects, on="index", how="left", maintain_order="left")
    return records.with_columns(text=pl.coalesce("whole", "text"))


def _with_wrapper(records: pl.DataFrame, fields: pl.DataFrame) -> pl.DataFrame:
    """Add a column for each role. A field describes the records of the nearest object with any."""
    described = fields.drop_nulls(["role", "value"]).filter(_VALUE != "")
    records = records.with_columns(pl.lit(None, pl.String).alias(role) for role in _ROLES)
    for level in sorted(set(fields["depth"].filter(fields["step"] == 1)), reverse=True):
        inside = pl.when(level <= _DEPTH).then(((_STEP == 1) & (level == _DEPTH)).cum_sum())
        objects = pl.lit(fields.select(inside).to_series()).gather(pl.col("index")).alias("object")
        records, described = records.with_columns(objects), described.with_columns(objects)
        is_beside = (
            pl.col("object").is_in(records["object"].drop_nulls().implode()).fill_null(False)
        )
        nearest, described = described.filter(is_beside), described.filter(~is_beside)
        for (role,), rows in nearest.sort("depth", maintain_order=True).group_by("role"):
            found = rows.group_by("object").agg(found=_VALUE.first())
            records = records.join(found, on="object", how="left", maintain_order="left")
            records = records.with_columns(pl.coalesce(role, "found")).drop("found")
    return records


def _joined(records: pl.DataFrame) -> pl.DataFrame:
    """Join the parts of long lines. In Docker's format, only the last part ends in a newline."""
    text = pl.col("text")
    is_whole = records["text"].str.ends_with("\n")
    if records["key"].eq("log").all() and is_whole.any() and not is_whole.all():
        line = text.str.ends_with("\n").shift(fill_value=True).cum_sum().alias("whole_line")
        records = records.group_by(line, maintain_order=True).agg(
            pl.col("row", *WRAPPER_COLUMNS).first(), text.str.join("")
        )
    return records.with_columns(text.str.strip_chars_end("\r\n"))
