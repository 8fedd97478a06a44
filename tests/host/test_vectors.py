"""The reader of vector files, and the vectors through the whole system."""

import json
import lzma
import random
from dataclasses import replace

import pytest
from vector_files import FILES, PACKAGE, PUBLIC_KEY_FILES

from cryptotile.host import vectors
from cryptotile.models import aes_modes

LIMITS = {"not whole bytes", "a key of over 512 bytes"}
ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
RSP = f'#  "SHA-256 ShortMsg" information\n\n[L = 32]\n\nLen = 24\nMsg = 616263\nMD = {ABC}\n'


def acvp(algorithm="SHA2-256", kind="AFT", **test):
    test = test or {"msg": "616263", "len": 24, "md": ABC}
    group = {"tgId": 1, "testType": kind, "tests": [{"tcId": 7, **test}]}
    return json.dumps({"vsId": 1, "algorithm": algorithm, "testGroups": [group]})


def check(dev, cases):
    tally = vectors.run(dev, cases)
    assert tally.failures == []
    assert set(tally.skipped) <= LIMITS
    assert tally.passed == len(cases) - tally.skipped.total()
    assert tally.passed or cases[0].test.job.length > 512


@pytest.mark.parametrize("path", FILES)
def test_a_sample_passes_through_the_device(dev, path):
    cases = [c for c in vectors.read(path) if not isinstance(c.test, vectors.NotApplicable)]
    if isinstance(chain := cases[0].test, vectors.MonteCarlo):
        check(dev, [vectors.Case("", replace(chain, expected=chain.expected[:1]))])
    else:
        count = 40 if "GCM" in str(path) else 2 if "LongMsg" in path.name else 8
        check(dev, random.Random(0).sample(cases, min(count, len(cases))))


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES)
def test_all_pass_through_the_device(dev, path):
    check(dev, vectors.read(path))


def for_the_device(path):
    tests = [(case, case.test) for case in vectors.read(path)]
    return [c for c, test in tests if isinstance(test, vectors.KnownAnswer) and not test.drawn]


@pytest.mark.parametrize("path", PUBLIC_KEY_FILES)
@pytest.mark.parametrize("count", [4, pytest.param(150, marks=pytest.mark.slow)])
def test_public_key_vectors_pass_through_the_device(dev, path, count):
    cases = for_the_device(path)
    check(dev, random.Random(0).sample(cases, min(count, len(cases))))


@pytest.fixture
def tally(dev, tmp_path):
    def tally(contents, name="vectors.rsp"):
        (tmp_path / name).write_bytes(
            contents if isinstance(contents, bytes) else contents.encode()
        )
        return str(vectors.run(dev, vectors.read(tmp_path / name)))

    return tally


@pytest.mark.parametrize(
    ("contents", "name"),
    [
        (RSP, "renamed.txt"),
        ("\ufeff" + RSP.replace("\n", "\r\n\r\n"), "a.rsp"),
        (RSP.upper().rstrip(), "a.rsp"),
        (lzma.compress(RSP.encode()), "a.rsp.xz"),
        (acvp(), "a.json"),
        (acvp(msg="616263", len="24", md=ABC), "a.json"),
        (acvp(msg="616263", len=24.0, md=ABC), "a.json"),
        (f'[{{"acvVersion": "1.0"}},\n{acvp()}]', "a.json"),
        (lzma.compress(acvp().encode()), "a.json.XZ"),
    ],
    ids=range(9),
)
def test_files_as_people_save_them(tally, contents, name):
    assert tally(contents, name) == "1 passed, 0 failed, 0 not applicable"


def test_a_prompt_takes_the_answers_beside_it(tally, tmp_path):
    prompt = acvp(msg="616263", len=24)
    with pytest.raises(vectors.VectorError, match=r"case 7: it has no md.*expectedResults"):
        tally(prompt, "prompt.json")
    (tmp_path / "expectedResults.json").write_text(acvp(md=ABC))
    assert tally(prompt, "prompt.json") == "1 passed, 0 failed, 0 not applicable"


def test_wrong_answers_fail_and_skipped_cases_do_not_pass(tally):
    assert tally(RSP.replace("ba78", "ba79")) == "0 passed, 1 failed, 0 not applicable"
    assert tally(RSP.replace("24", "23")) == "0 passed, 0 failed, 1 not applicable"
    assert tally(acvp("SHA-1")) == "0 passed, 0 failed, 1 not applicable"
    text = (PACKAGE / "hashes/SHA3/SHA3_256Monte.rsp").read_text().partition("COUNT = 1")[0]
    assert tally(text.replace("Seed = aa", "Seed = ab")) == "0 passed, 1 failed, 0 not applicable"


def test_a_wrong_verdict_on_a_curve_fails_and_a_known_nonce_is_not_applicable(tally):
    text = (PACKAGE / "asymmetric/ECDSA/FIPS_186-3/SigGen.txt").read_text()
    case = "[P-256,SHA-256]\nMsg" + text.split("[P-256,SHA-256]")[1].split("Msg")[1]
    assert tally(case, "SigGen.txt") == "1 passed, 0 failed, 1 not applicable"
    assert tally(case + "Result = F\n", "SigVer.rsp") == "0 passed, 1 failed, 1 not applicable"


@pytest.mark.parametrize(
    ("name", "count"),
    [("ciphers/Camellia/camellia-cbc.txt", 12), ("asymmetric/DSA/FIPS_186-3/SigVer.rsp", 300)],
)
def test_other_algorithms_are_not_applicable(dev, name, count):
    tally = vectors.run(dev, vectors.read(PACKAGE / name))
    assert str(tally) == f"0 passed, 0 failed, {count} not applicable"


def test_a_good_tag_that_should_be_rejected_fails(tally):
    text = (PACKAGE / "ciphers/AES/GCM/gcmDecrypt128.rsp").read_text().partition("Count = 1")[0]
    assert tally(text) == "1 passed, 0 failed, 0 not applicable"
    assert tally(text.replace("PT = \n", "FAIL\n")) == "0 passed, 1 failed, 0 not applicable"


def test_aes_monte_carlo(tally):
    """AESAVS, 6.4.2: after the IV, each input is the output before the last."""
    key, iv, first = bytes(16), bytes(range(16)), bytes(range(16, 32))
    inputs, outputs = [first, iv], [iv]
    for n in range(1000):
        outputs.append(aes_modes.cbc_encrypt(key, outputs[-1], inputs[n]))
        inputs.append(outputs[-1])
    values = {"KEY": key, "IV": iv, "PLAINTEXT": first, "CIPHERTEXT": outputs[-1]}
    text = "[ENCRYPT]\nCOUNT = 0\n" + "".join(f"{n} = {v.hex()}\n" for n, v in values.items())
    assert tally(text, "CBCMCT128.rsp") == "1 passed, 0 failed, 0 not applicable"


@pytest.mark.parametrize(
    ("contents", "name", "cause"),
    [
        (RSP.replace("616263", "61626g"), "a.rsp", "msg on line 6 is not hexadecimal"),
        (RSP.replace("616263", "6162"), "a.rsp", "line 5: a value has 2 bytes"),
        (RSP.partition("MD")[0], "a.rsp", "line 5: the case has no md"),
        (RSP + "oops\n", "a.rsp", "line 8: expected 'name = value'"),
        ("", "a.rsp", "no test cases"),
        (b"\x89PNG\xff", "a.rsp", "not UTF-8"),
        (lzma.compress(RSP.encode())[:-9], "a.rsp.xz", "not whole xz"),
        (acvp()[:-5], "a.json", "line 1"),
        (acvp(msg="6z", len=8, md=ABC), "a.json", "case 7: msg is not hexadecimal"),
        (acvp(msg="61", len="eight", md=ABC), "a.json", "case 7: the length 'eight' is not"),
        ('{"testGroups": 3}', "a.json", "not a list of groups"),
    ],
    ids=range(11),
)
def test_a_malformed_file_is_named_with_its_place(tally, contents, name, cause):
    with pytest.raises(vectors.VectorError, match=f"{name}: .*{cause}"):
        tally(contents, name)
