"""The public harness, on an engine that is not one of ours."""

from dataclasses import replace

import probe
import pytest
from hypothesis import strategies as st
from strategies import probe_jobs

from cryptotile.engines import Key, Segment, Use
from cryptotile.host.testing import Bench, Job, Outcome


@pytest.fixture(scope="module")
def bench():
    return Bench(probe.Probe(), patience=10_000)


def test_every_port_matches_the_model(bench, tmp_path):
    ports = {"command", "i", "key", "o", "secret", "save", "draw", "random", "result"}
    assert set(bench.streams) == ports
    bench.check(probe.model, probe_jobs(), waveform=tmp_path / "failure.vcd")
    assert not (tmp_path / "failure.vcd").exists()


def test_a_failure_is_shrunk_and_leaves_a_waveform(bench, tmp_path):
    def wrong(job):
        return Outcome((job.segments[0][:9],))

    copies = st.binary(max_size=100).map(lambda text: Job(probe.COPY, (text,)))
    with pytest.raises(AssertionError, match="the engine gave") as failure:
        bench.check(wrong, copies, waveform=tmp_path / "failure.vcd")
    assert str(Outcome((bytes(10),))) in str(failure.value)
    assert "i__valid" in (tmp_path / "failure.vcd").read_text()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "x; */ evil"}, "lower-case letters"),
        ({"segments": (Segment("text", 8),)}, "context_size"),
        ({"keys": (Key(24, Use.SIGN),)}, "only ask for Use.DERIVE"),
        ({"keys": ()}, "parent key"),
    ],
)
def test_an_unsound_operation_is_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        replace(probe.DERIVE, **changes)
