"""Checking a program on a sampler that the user has made."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral

from qdebug.checks.devices.judging import Evidence, judge_counts, require_alpha
from qdebug.checks.devices.plan import MeasuredSlice, MeasurementPlan
from qdebug.checks.results import CheckResult
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.options import Options
from qdebug.sdks.following.ledger import unrecorded
from qdebug.sdks.sampling import Job, Sampler, sampler_of

DEFAULT_SHOTS = 4096


def check_on_sampler(program: Program, options: Options, given: object, shots: int | None, alpha: float) -> CheckResult:
    """Without a noise model in the options, that of the sampler's backend is used, if it has one."""
    require_alpha(alpha)
    if shots is not None and (isinstance(shots, bool) or not isinstance(shots, Integral) or shots < 1):
        raise InputError("usage", f"`shots` is a whole number from 1 up, not {shots!r}")
    with unrecorded():
        sampler = sampler_of(given)
        plan = MeasurementPlan(program, options if options.noise else replace(options, noise=sampler.own_noise()))
        jobs, evidence = prepared(plan, sampler)
        # All that can go wrong here has done so by now, before any of the device's time is spent.
        if jobs:
            evidence.counts.update(
                zip(jobs, sampler.run(list(jobs.values()), int(shots or DEFAULT_SHOTS)), strict=True)
            )
    return judge_counts(plan, evidence, alpha)


def prepared(plan: MeasurementPlan, sampler: Sampler) -> tuple[dict[MeasuredSlice, Job], Evidence]:
    """The circuits that are worth running, and all the evidence but their counts."""
    jobs, evidence = {}, Evidence()
    for part in plan.slices:
        try:
            job = sampler.prepare(part.circuit, plan.options.noise)
        except InputError as error:
            evidence.problems[part] = f"this cannot be measured: {error.diagnostics[0].message}"
            continue
        if plan.options.noise is not None:
            evidence.foresee(plan, part, sampler.as_program(job))
        if part not in evidence.problems:
            jobs[part] = job
    return jobs, evidence
