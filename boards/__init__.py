"""Boards, the tools that build for them, and the compiled simulator."""
