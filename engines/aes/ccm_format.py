"""CCM's formatting of its input (SP 800-38C, A.2)."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...models.aes_modes import CCM_LONG_AAD
from ..logic import fires, forward, look_up, named, swap_bytes, view
from ..shape import Beat


class _Context(data.Struct):
    left: signed(33)
    text_length: unsigned(32)
    carry: unsigned(48)
    prefix: unsigned(3)
    """The bytes in ``carry``, by which the segment is shifted."""


class CcmFormatter(wiring.Component):
    """Takes the declared lengths, makes room for the flags before the nonce, and puts the
    encoded length before the AAD. ``mismatch`` sticks when the data differs from what was declared.

    Unless ``start`` is raised, beats pass unchanged. With ``resume`` it passes a context, then
    waits for ``restore`` to bring back its own part of that.
    """

    i: In(stream.Signature(Beat))
    o: Out(stream.Signature(Beat))
    start: In(1)
    resume: In(1)
    in_text: In(1)
    restore: In(stream.Signature(128, always_ready=True))
    context: Out(128)
    text_length: Out(32)
    has_aad: Out(1)
    mismatch: Out(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        state, beat = view(_Context), self.i.p
        spilled = Signal(3)  # Bytes that the shift pushed out of a segment's last beat.
        wrong = Signal()

        shifts = {n: beat.data.shift_left(8 * n) for n in (0, 1, 2, 6)}
        wide = named(m, "wide", look_up(m, "shifted", state.prefix, shifts, 112) | state.carry)
        total = named(m, "total", beat.count + state.prefix)
        ends = named(m, "ends", beat.last & ~beat.pause)
        spills = named(m, "spills", ends & (total > 8))
        m.d.comb += [
            self.o.p.data.eq(wide),
            self.o.p.count.eq(Mux(ends & ~spills, total, Mux(spills, 8, beat.count))),
            self.o.p.last.eq(beat.last & ~spills),
            self.o.p.pause.eq(beat.pause),
            self.context.eq(state),
            self.text_length.eq(state.text_length),
            self.mismatch.eq(wrong | (state.left < 0)),
        ]

        def segment(name: str, then: str, counted: bool) -> Any:
            """Add the states that send a segment. Return a strobe for its end."""
            with m.State(name):
                m.d.comb += forward(self.i, self.o)
                with m.If(fires(self.i) & (beat.count != 0)):
                    m.d.sync += state.carry.eq(wide[64:])
                    m.d.sync += state.left.eq(state.left - beat.count) if counted else []
                with m.If(fires(self.i) & ends):
                    m.d.sync += spilled.eq(Mux(spills, total, 0))
                    m.next = f"{name}_END"
            ended = Signal(name=f"{name.lower()}_ended")
            with m.State(f"{name}_END"):
                m.d.comb += [
                    self.o.valid.eq(spilled != 0),
                    self.o.p.data.eq(state.carry),
                    self.o.p.count.eq(spilled),
                    self.o.p.last.eq(1),
                    self.o.p.pause.eq(0),
                ]
                m.d.sync += wrong.eq(wrong | (state.left != 0)) if counted else []
                with m.If(~self.o.valid | self.o.ready):
                    m.d.comb += ended.eq(1)
                    m.d.sync += [state.carry.eq(0), state.prefix.eq(0)]
                    m.next = then
            return ended

        with m.FSM():
            with m.State("FIRST"):
                with m.If(self.start & ~self.resume):
                    m.d.comb += self.i.ready.eq(1)
                    with m.If(self.i.valid):
                        m.d.sync += [
                            state.left.eq(beat.data[:32]),
                            state.text_length.eq(beat.data[32:]),
                            state.prefix.eq(1),
                            self.has_aad.eq(beat.data[:32].any()),
                            wrong.eq(~ends | (beat.count != 8)),
                        ]
                        m.next = "NONCE"
                with m.Else():
                    m.d.comb += forward(self.i, self.o)
                    with m.If(self.start & fires(self.i) & beat.last):
                        m.next = "RESTORE"
            with m.State("RESTORE"):
                with m.If(self.restore.valid):
                    m.d.sync += state.eq(self.restore.payload)
                    with m.If(self.in_text):
                        m.next = "TEXT"
                    with m.Else():
                        m.next = "AAD"
            nonce_ended = segment("NONCE", then="AAD", counted=False)
            aad_ended = segment("AAD", then="TEXT", counted=True)
            segment("TEXT", then="TAG", counted=True)
            with m.State("TAG"):
                m.d.comb += forward(self.i, self.o)

        with m.If(nonce_ended & self.has_aad):  # A.2.2
            with m.If(state.left < CCM_LONG_AAD):
                m.d.sync += [state.prefix.eq(2), state.carry.eq(swap_bytes(state.left[:16]))]
            with m.Else():
                encoded = swap_bytes(Cat(state.left[:32], Const(0xFFFE, 16)))
                m.d.sync += [state.prefix.eq(6), state.carry.eq(encoded)]
        with m.If(aad_ended):
            m.d.sync += state.left.eq(state.text_length)
        return m
