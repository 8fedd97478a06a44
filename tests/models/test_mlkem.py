import pytest
from cryptography.hazmat.primitives.asymmetric import mlkem as theirs
from hypothesis import given, settings
from kyber_py import ml_kem
from mlkem_reference import flipped
from mlkem_vectors import cases
from strategies import sized

from cryptotile.models import mlkem
from cryptotile.models.mlkem import PARAMETERS

each_set = pytest.mark.parametrize("name", PARAMETERS)


@each_set
def test_key_generation_vectors(name):
    for case in cases(name, "keyGen"):
        assert mlkem.key_gen(PARAMETERS[name], case["d"] + case["z"]) == (case["ek"], case["dk"])


@each_set
def test_encapsulation_vectors(name):
    for case in cases(name, "encapsulation"):
        assert mlkem.encaps(PARAMETERS[name], case["ek"], case["m"]) == (case["k"], case["c"])


@each_set
def test_decapsulation_vectors(name):
    for case in cases(name, "decapsulation"):
        assert mlkem.decaps(PARAMETERS[name], case["dk"], case["c"]) == case["k"]


@each_set
@pytest.mark.parametrize(
    ("function", "key", "check"),
    [("encapsulation", "ek", mlkem.check_ek), ("decapsulation", "dk", mlkem.check_dk)],
)
def test_key_check_vectors(name, function, key, check):
    for case in cases(name, f"{function}KeyCheck"):
        if case["testPassed"]:
            check(PARAMETERS[name], case[key])
        else:
            with pytest.raises(ValueError, match=f"{function} key"):
                check(PARAMETERS[name], case[key])


@each_set
@settings(max_examples=3)
@given(seed=sized(64), m=sized(32))
def test_agrees_with_kyber_py(name, seed, m):
    p, oracle = PARAMETERS[name], getattr(ml_kem, name.upper().replace("MLKEM", "ML_KEM_"))
    ek, dk = mlkem.key_gen(p, seed)
    assert (ek, dk) == oracle.key_derive(seed)
    secret, c = mlkem.encaps(p, ek, m)
    assert oracle.decaps(dk, c) == secret
    assert mlkem.decaps(p, dk, flipped(c, m[0])) == oracle.decaps(dk, flipped(c, m[0])) != secret


@pytest.mark.parametrize("name", ["mlkem768", "mlkem1024"])
@settings(max_examples=3)
@given(seed=sized(64), m=sized(32))
def test_agrees_with_cryptography(name, seed, m):
    p, key = PARAMETERS[name], getattr(theirs, f"{name.upper()}PrivateKey").from_seed_bytes(seed)
    ek, dk = mlkem.key_gen(p, seed)
    assert ek == key.public_key().public_bytes_raw()
    secret, c = mlkem.encaps(p, ek, m)
    assert key.decapsulate(c) == secret
    secret, c = key.public_key().encapsulate()
    assert mlkem.decaps(p, dk, c) == secret


def test_bad_input_is_named():
    p = PARAMETERS["mlkem512"]
    ek, dk = mlkem.key_gen(p, bytes(64))
    with pytest.raises(ValueError, match="seed must have 64 bytes, not 32"):
        mlkem.key_gen(p, bytes(32))
    with pytest.raises(ValueError, match="key must have 800 bytes, not 799"):
        mlkem.encaps(p, ek[1:], bytes(32))
    with pytest.raises(ValueError, match="coefficient of 3329"):
        mlkem.encaps(p, (3329).to_bytes(3, "little") + ek[3:], bytes(32))
    with pytest.raises(ValueError, match="ciphertext must have 768 bytes, not 769"):
        mlkem.decaps(p, dk, bytes(769))
