"""The published vectors for P-256, P-384 and P-521, as jobs for the ECC engine."""

import hashlib
import json
import lzma
import re
from dataclasses import dataclass

import pytest
from ecc_reference import answers_for, ecc_job
from vector_files import PACKAGE, SHARED

from cryptotile.engines import Status
from cryptotile.host.testing import Job
from cryptotile.models.curves import CURVES

_PARAMETER_SETS = {"EC": "256", "ED": "384", "EE": "521"}


@dataclass(frozen=True)
class Known:
    """``job`` ends with ``status`` and gives ``output``, or, if ``altered``, anything else."""

    job: Job
    output: bytes = b""
    status: Status = Status.OK
    altered: bool = False

    def accepts(self, outcome):
        same = b"".join(outcome.outputs) == self.output
        return outcome.status == self.status and same != self.altered


def _records(text):
    """Yield the curve, the hash and the values of each paragraph of a response file."""
    curve, hash_name = None, "SHA-1"
    for paragraph in re.split(r"\n\s*\n", text):
        for header in re.findall(r"(?m)^\[([PKB]-\d+|E[A-E] -)(?:,(SHA-\d+))?", paragraph):
            bits = _PARAMETER_SETS.get(header[0][:2], header[0].removeprefix("P-"))
            curve, hash_name = CURVES.get(f"p{bits}"), header[1] or hash_name
        values = dict(re.findall(r"(?m)^(\w+) = (.*?)\s*$", paragraph))
        if curve and len(values) > 1:
            yield curve, hash_name, values


def _number(curve, digits):
    """A value that is too large for the curve stays so."""
    value = int(digits, 16)
    return value.to_bytes(max(curve.size, (value.bit_length() + 7) // 8))


def _point(curve, values, stem):
    return b"\4" + b"".join(_number(curve, values[stem + axis]) for axis in "xy")


def _digest(name, message):
    name = re.sub("^SHA2?-", "sha", name).lower().replace("-", "_").replace("/", "_")
    return hashlib.new(name, bytes.fromhex(message)).digest()


def _key_pair(curve, _, values):
    yield Known(ecc_job(curve, "public", int(values["d"], 16)), _point(curve, values, "Q"))


def _validation(curve, _, values):
    job = ecc_job(curve, "check", point=(point := _point(curve, values, "Q")))
    yield (
        Known(job, point) if values["Result"][0] == "P" else Known(job, b"", Status.BAD_PUBLIC_KEY)
    )


def _signature(curve, hash_name, values):
    digest = _digest(hash_name, values["Msg"])
    tag = _number(curve, values["R"]) + _number(curve, values["S"])
    if "k" in values:
        nonce = answers_for(curve, int(values["k"], 16))
        yield Known(ecc_job(curve, "sign", int(values["d"], 16), digest=digest, answers=nonce), tag)
    else:
        job = ecc_job(curve, "verify", point=_point(curve, values, "Q"), digest=digest, tag=tag)
        yield Known(job, status=Status.OK if values["Result"][0] == "P" else Status.INVALID_TAG)


def _cdh(curve, _, values):
    job = ecc_job(curve, "exchange", int(values["dIUT"], 16), point=_point(curve, values, "QCAVS"))
    yield Known(job, _number(curve, values["ZIUT"]))


def _agreement(curve, _, values):
    """The result names what was changed, if anything. Faults after Z are not the engine's."""
    d, own, result = int(values["dsIUT"], 16), _point(curve, values, "QsIUT"), values["Result"]
    job = ecc_job(curve, "exchange", d, point=_point(curve, values, "QsCAVS"))
    if "CAVS's Static public" in result:
        yield Known(job, status=Status.BAD_PUBLIC_KEY)
    elif "IUT's Static public" in result:
        yield Known(ecc_job(curve, "check", point=own), status=Status.BAD_PUBLIC_KEY)
    elif d >= curve.n:
        yield Known(job, status=Status.BAD_SCALAR)
    elif "private key" in result:
        yield Known(ecc_job(curve, "public", d), own, altered=True)
    else:
        yield Known(job, _number(curve, values["Z"]), altered="Z changed" in result)


def _mqv(curve, _, values):
    ephemeral = {party: ("e" if f"de{party}" in values else "s") + party for party in "UV"}
    for own, peer in ("UV", "VU"):
        keys = (int(values[f"d{name}"], 16) for name in (f"s{own}", ephemeral[own]))
        static, other = (
            _point(curve, values, f"Q{name}_") for name in (f"s{peer}", ephemeral[peer])
        )
        job = ecc_job(curve, "mqv", *keys, static=static, ephemeral=other)
        yield Known(job, _number(curve, values["Z"]))


def _acvp_records(text):
    for group in json.loads(text)["testGroups"]:
        for test in group["tests"]:
            values = {"Msg": test["message"], "R": test["r"], "S": test["s"], "k": test["k"]}
            yield CURVES[f"p{group['curve'][2:]}"], group["hashAlg"], values | {"d": group["d"]}


_READERS = {
    "KeyPair": _key_pair,
    "PKV": _validation,
    "Sig": _signature,
    "CDH": _cdh,
    "KASValidity": _agreement,
    "MQV": _mqv,
}


def read(path, *, every=False):
    """Return every case of a file, or up to six for each curve, spread over it."""
    text = lzma.decompress(path.read_bytes()).decode() if path.suffix == ".xz" else path.read_text()
    [reader] = (reader for word, reader in _READERS.items() if word in path.name)
    records = list((_acvp_records if ".json" in path.suffixes else _records)(text))
    cases = []
    for curve in CURVES.values():
        own = [record for record in records if record[0] is curve]
        assert own, f"no case for {curve.name}"
        cases += (case for r in own[:: 1 if every else -(-len(own) // 6)] for case in reader(*r))
    return cases


def _files():
    names = "KeyPair.rsp", "PKV.rsp", "SigGen.txt", "SigVer.rsp"
    folder = PACKAGE / "asymmetric"
    paths = [folder / f"ECDSA/FIPS_186-{edition}/{name}" for edition in (2, 3) for name in names]
    paths += sorted(folder.glob("ECDH/*.fax"))
    paths += (
        SHARED / "acvp/DetECDSA-SigGen-FIPS186-5.json.xz",
        SHARED / "cavp/KAS_ECC_CDH_PrimitiveTest.rsp.xz",
        SHARED / "examples/KS_ECC_MQV.rsp.xz",
    )
    for path in paths:
        absent = path.is_relative_to(SHARED) and not SHARED.is_dir()
        skip = pytest.mark.skipif(absent, reason=f"{SHARED} is absent")
        yield pytest.param(path, id=f"{path.parent.name}/{path.name}", marks=skip)


FILES = list(_files())
EXTENTS = [pytest.param(False, id="sample"), pytest.param(True, id="all", marks=pytest.mark.slow)]


def assert_passes(run, path, every):
    assert [case for case in read(path, every=every) if not case.accepts(run(case.job))] == []
