"""An engine of your own in a socket: it checks a guess against a token that stays in the vault."""

from amaranth import Module, ResetInserter, Signal

from cryptotile.engines import Engine, JobControl, Key, KeyReader, Operation, Segment, Status, Use
from cryptotile.host import KeyRefused, connect
from cryptotile.host.errors import Mismatch
from cryptotile.soc import SystemProfile, protocol
from cryptotile.tile import TileProfile

TOKEN = Key(kind=24, uses=Use.VERIFY)  # Kinds from 24 on are free.
CHECK = Operation("tokn", 0, "check_token", (Segment("guess"),), keys=(TOKEN,))


class TokenEngine(Engine):
    name = "tokn"

    def __init__(self):
        super().__init__([CHECK])

    def elaborate(self, platform):
        top, m = Module(), Module()
        top.submodules.job = job = JobControl(self)
        top.submodules.work = ResetInserter(~job.running)(m)
        top.d.comb += self.zeroised.eq(1)  # It has no memory to wipe.
        m.submodules.keys = keys = KeyReader(self)
        guess, token, guess_ended, differs = job.i, keys.o, Signal(), Signal()
        m.d.comb += [token.ready.eq(guess.valid | guess_ended), guess.ready.eq(token.valid)]
        with m.If(token.valid & token.ready):  # It reads the whole token, whatever the guess.
            wrong = differs | guess_ended | (guess.payload != token.payload)
            m.d.sync += [differs.eq(wrong), guess_ended.eq(guess_ended | guess.p.last)]
            m.d.comb += job.finish.eq(token.p.last)
            with m.If(wrong):
                m.d.comb += job.status.eq(Status.INVALID_TAG)
        return ResetInserter(self.zeroise)(top)


PROFILE = SystemProfile("token", TileProfile((TokenEngine,)), small_cpu=True)

if __name__ == "__main__":
    with connect("sim", profile=PROFILE) as dev:
        for uses, guess in [(Use.VERIFY, b"open"), (Use.VERIFY, b"open sesame"), (Use.SIGN, b"")]:
            slot = dev.session.make_key(protocol.Import(TOKEN.kind, uses), b"open sesame")
            try:
                dev.session.run(CHECK, [guess], [slot])
                print("right")
            except (Mismatch, KeyRefused) as error:  # The socket enforces the table.
                print(error)
