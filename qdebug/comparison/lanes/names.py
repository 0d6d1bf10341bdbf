"""Lanes by name, `sdk[:route][@version]`, and what each needs installed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.util import find_spec

from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.prose import listed
from qdebug.sdks.registry import SDKS
from qdebug.sdks.sdk import NEWEST, Route

ROUTES: dict[str, Route] = {
    f"{sdk.name}:{name}" if name else sdk.name: route for sdk in SDKS.values() for name, route in sdk.routes.items()
}
LANE_NAMES = tuple(ROUTES)
_VERSION = re.compile(r"[0-9]{1,4}(\.[0-9]{1,4}){1,2}((a|b|rc)[0-9]{1,3}|\.post[0-9]{1,3}|\.dev[0-9]{1,14})?")
# The longest wait for one statement on a lane, in seconds.
TIMEOUT = 60.0
# Hears of what takes long, such as installing another version.
Announce = Callable[[str], None]


def silent(_: str) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Requirements:
    """What pip installs for a lane. `distribution` has its version, and `bare` get no dependencies."""

    distribution: str
    packages: tuple[str, ...]
    bare: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class LaneName:
    """A lane. An empty `route` is the native one. The `version` of `qiskit:aer` is Aer's; any other is the SDK's."""

    sdk: str
    route: str = ""
    version: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in ROUTES:
            message = f"there is no lane `{self.kind}`{did_you_mean(self.kind, LANE_NAMES)}"
            raise InputError("unknown-lane", message, help=f"the lanes are {listed(LANE_NAMES)}")
        if self.version is not None and not _VERSION.fullmatch(self.version):
            raise InputError("invalid-version", f"`{self.version}` is not a version number such as 1.1.0")

    @property
    def kind(self) -> str:
        return f"{self.sdk}:{self.route}" if self.route else self.sdk

    @property
    def name(self) -> str:
        return f"{self.kind}@{self.version}" if self.version else self.kind

    @property
    def steppers(self) -> tuple[str, ...]:
        """The files that a worker loads; the last has the `evolve` function."""
        return tuple(str(SDKS[self.sdk].folder / file) for file in ROUTES[self.kind].steppers)

    @property
    def missing_module(self) -> str | None:
        """What this interpreter lacks to run the lane."""
        needed = (self.sdk, ROUTES[self.kind].needs or self.sdk)
        return next((module for module in needed if find_spec(module) is None), None)

    @property
    def requirements(self) -> Requirements:
        release = tuple(map(int, re.findall(r"\d+", self.version)[:3])) if self.version else NEWEST
        packages = SDKS[self.sdk].packages(self.route, release)
        pinned = packages.distribution + (f"=={self.version}" if self.version else packages.ceiling)
        return Requirements(packages.distribution, (pinned, *packages.companions), ROUTES[self.kind].bare)


def parse_lanes(given: str | Iterable[str]) -> list[LaneName]:
    """The lanes that are named, each once. One string may hold several names, with commas between them."""
    words = [word.strip() for each in ([given] if isinstance(given, str) else given) for word in str(each).split(",")]
    lanes = []
    for word in filter(None, words):
        kind, at, version = word.partition("@")
        sdk, _, route = kind.lower().partition(":")
        lanes.append(LaneName(sdk, route, version if at else None))
    if not lanes:
        raise InputError("unknown-lane", "no lane is named", help=f"the lanes are {listed(LANE_NAMES)}")
    return list(dict.fromkeys(lanes))


def default_lanes(is_openqasm: bool) -> list[LaneName]:
    """The native lanes and, for OpenQASM, the importers. Their SDKs may not be installed."""
    lanes = [LaneName(name) for name in SDKS if name in ROUTES]
    if is_openqasm:
        lanes += [LaneName(name, "qasm") for name, sdk in SDKS.items() if sdk.importers]
    return lanes
