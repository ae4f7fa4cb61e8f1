"""The reports of `inspect`, `verify` and `profile`. Their fields are the keys of `--json`."""

from __future__ import annotations

import dataclasses
import json
import types
import typing
from typing import Any, Literal, Self


def _convert_fields(record: type, data: dict[str, Any]) -> dict[str, Any]:
    kinds = typing.get_type_hints(record)
    return {name: _convert(kinds[name], value) for name, value in data.items()}


def _convert(kind: Any, value: Any) -> Any:
    """Gives a value of JSON the type that its field declares."""
    if value is None:
        return None
    if isinstance(kind, types.UnionType):
        return _convert(typing.get_args(kind)[0], value)
    if isinstance(value, list):
        return tuple(_convert(typing.get_args(kind)[0], item) for item in value)
    if isinstance(value, dict):
        return kind(**_convert_fields(kind, value))
    return float(value) if kind is float else value


class _Report(str):
    """The text that the command prints, with the data as attributes."""

    @classmethod
    def _read(cls, text: str, data: str) -> Self:
        report = str.__new__(cls, text)
        vars(report).update(_convert_fields(cls, json.loads(data)))
        return report


@dataclasses.dataclass(frozen=True, init=False, repr=False, eq=False)
class Inspection(_Report):
    """What a program was compiled to. As a `str`, it is the text of `tenon inspect`."""

    @dataclasses.dataclass(frozen=True)
    class Product:
        tile_rows: int
        tile_columns: int
        row_block: int
        column_block: int
        depth_block: int
        depth_parts: int
        lhs: str
        rhs: str
        is_transposed: bool

    @dataclasses.dataclass(frozen=True)
    class Reason:
        topic: str
        code: str
        text: str
        subjects: tuple[str, ...]
        is_slow: bool

    @dataclasses.dataclass(frozen=True)
    class Kernel:
        name: str
        kind: str
        signature: str
        origin: str
        sites: int
        operations: float | None
        bytes: float | None
        is_slow: bool
        vector_width: int
        tasks: int | None
        lane_loads: int
        lane_stores: int
        lane_share: float
        schedules: tuple[str, ...]
        products: tuple[Inspection.Product, ...]
        reasons: tuple[Inspection.Reason, ...]

    @dataclasses.dataclass(frozen=True)
    class BoundArgument:
        name: str
        type: str
        tensor: str | None

    @dataclasses.dataclass(frozen=True)
    class Decline:
        claimant: str
        reason: str

    @dataclasses.dataclass(frozen=True)
    class NamedOp:
        name: str
        version: int | None
        location: str
        declines: tuple[Inspection.Decline, ...]
        handled_by: str | None

    @dataclasses.dataclass(frozen=True)
    class Match:
        op: str
        location: str

    @dataclasses.dataclass(frozen=True)
    class Rule:
        name: str
        location: str
        matches: tuple[Inspection.Match, ...]

    function: str
    error: str | None
    cpu: str | None
    devices: int | None
    kernel_count: int | None
    workspace_bytes: int | None
    kernels: tuple[Inspection.Kernel, ...]
    bound: tuple[Inspection.BoundArgument, ...]
    named_ops: tuple[Inspection.NamedOp, ...] | None
    rules: tuple[Inspection.Rule, ...]


@dataclasses.dataclass(frozen=True, init=False, repr=False, eq=False)
class Verification(_Report):
    """How a program compares with its reference. As a `str`, it is the text of `tenon verify`."""

    @dataclasses.dataclass(frozen=True)
    class Check:
        verdict: Literal["passed", "failed", "skipped"]
        subject: str
        method: str | None
        outcome: str
        error: float | None
        tolerance: float | None

    checks: tuple[Verification.Check, ...]
    passed: int
    failed: int
    skipped: int
    has_claimed_composites: bool
    failure: str | None


@dataclasses.dataclass(frozen=True, init=False, repr=False, eq=False)
class Profile(_Report):
    """Where the time of one call goes. As a `str`, it is the text of `tenon profile`."""

    @dataclasses.dataclass(frozen=True)
    class Machine:
        threads: int
        flops_per_second: float
        bytes_per_second: float

    @dataclasses.dataclass(frozen=True)
    class Limit:
        kind: Literal["FMA", "read"]
        fraction: float

    @dataclasses.dataclass(frozen=True)
    class Row:
        name: str
        description: str
        launches: int | None
        seconds: float
        share: float
        flops_per_second: float | None
        bytes_per_second: float | None
        limit: Profile.Limit | None
        origins: tuple[str, ...]
        composites: tuple[str, ...]

    machine: Profile.Machine
    call_seconds: float | None
    calls: int
    probes_per_call: int
    seconds_per_probe: float
    rows: tuple[Profile.Row, ...]
    trace_note: str | None
