"""Kernels, and their launches in graphs. The launch itself is in the extension."""

from __future__ import annotations

from . import _core
from ._errors import MismatchError, choose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal

    from ._program import Program
    from ._slots import Argument
    from ._values import Values

    Consts = Mapping[str, Any] | None


class Kernel(_core.Kernel):
    """A kernel, from `Program.kernel`. Calling it queues one launch:

        kernel(*args, grid, block, consts=None, values=None, stream=None,
               shared_bytes=0, cluster=None, cooperative=False)

    Args:
        args: Device arrays for pointers, and numbers, dicts or NumPy values for the rest. They are
            converted to the types that the kernel declares.
        grid: The number of blocks: an integer, or a tuple of up to three.
        block: The number of threads in a block, likewise.
        consts: Tables and scalars for this launch alone, by name. They are copied before the call
            returns.
        values: A `Values`, for names that `consts` lacks.
        stream: A framework's stream, or a handle. The default is the current stream of the
            framework whose arrays were passed.
        shared_bytes: Dynamic shared memory.
        cluster: The number of blocks in a cluster.
        cooperative: All blocks run at once, so that the grid may synchronise.
    """

    def __init__(self, program: Program, name: str) -> None:
        self.program, self.name = program, name

    @staticmethod
    def _find(program: Program, name: str | None) -> Kernel:
        kernel, live = Kernel(program, name or ""), program._live
        kernel._open(live.handle, name, live.slots, live.device)
        if name is None:
            kernel.name = next(it["name"] for it in program.symbols() if it["role"] == "kernel")
        return kernel

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.program, self.name)

    def __repr__(self) -> str:
        return f"<constjit.Kernel {self.name}>"

    def _opened(self) -> Kernel:
        live = self.program._live
        self._open(live.handle, self.name, live.slots, live.device)
        return self

    def _prepare(self, consts: Consts, values: Values | None) -> tuple[Argument, ...]:
        """Learns the arguments' types from the variant for these constants."""
        live = self._opened().program._live
        if self.name not in live.arguments:
            known = self._args(consts=consts, values=values)
            live.arguments[self.name] = live.slots.arguments(self.name, known)
        self._set_arguments(live.arguments[self.name])
        return live.arguments[self.name]

    def _check_count(self, given: int) -> None:
        types = [str(slot.type) for slot in self.program._live.arguments[self.name]]
        if given != len(types):
            raise MismatchError(
                f'kernel "{self.name}" takes ({", ".join(types)}), but the launch passed {given} '
                f"argument{'' if given == 1 else 's'}"
            )

    def batch(self, *args: Any, **launch: Any) -> None:
        """Does many launches as one, in any order or all at once.

        It takes what a launch does. Wrap what differs between the items in `Each` or `Split`:
        arguments, constants, `grid` and `values`. The items share all else. If one is bad, the
        error gives its index, and nothing is launched.
        """
        from ._batch import launch_batch

        launch_batch(self._opened(), args, launch)

    def capture(self, *args: Any, **launch: Any) -> Node:
        """Launches on a stream that is being captured, and gives a node for later updates.

        A plain launch is captured too. Its replays always see the same values.
        """
        return Node(self, self._capture(*args, **launch))

    def warm(
        self,
        *,
        consts: Consts = None,
        values: Values | None = None,
        stream: Any = None,
        background: bool = False,
    ) -> None:
        """Compiles and loads all that such a launch needs. A `Count` will do for a table.

        With `background` it returns at once, and `Engine.wait` reports a failure. With no GPU it
        fills the disk cache.
        """
        self._opened()._warm(background, consts=consts, values=values, stream=stream)
        if not background:
            self._prepare(consts, values)
        elif self.name not in self.program._live.arguments:
            warming = self.program.engine._warming.setdefault(self.program, {})
            warming[self.name] = dict(consts or {}), values

    def explain(self, *, consts: Consts = None) -> dict[str, Any]:
        """Says where each constant goes and why, as `constjit explain --json` does."""
        report = self._opened()._explain(consts=consts)[0]
        return {**report, "warnings": report["warnings"].splitlines()}

    def emit(self, what: Literal["source", "ptx", "cubin"], *, consts: Consts = None) -> Any:
        """Gives the source that was compiled or the PTX as text, or the cubin as bytes.

        The cubin is None where the driver assembles.
        """
        choose("what", what, ("source", "ptx", "cubin"))
        return self._opened()._explain(consts=consts)[1][what]

    def choice(self, *, consts: Consts = None, values: Values | None = None) -> dict[str, Any]:
        """Says which variant such a launch would run now, and why. It compiles no variant."""
        return self._opened()._choice(consts=consts, values=values)

    def occupancy(
        self,
        *,
        consts: Consts = None,
        values: Values | None = None,
        block: int | tuple[int, ...] | None = None,
        shared_bytes: int = 0,
    ) -> tuple[int, int]:
        """Gives the block size that fills the GPU best, or `block`'s, and how many blocks fit."""
        return self._opened()._occupancy(
            consts=consts, values=values, block=block, shared_bytes=shared_bytes
        )


class Node:
    """A launch in a captured graph, from `Kernel.capture`."""

    def __init__(self, kernel: Kernel, handle: object) -> None:
        self.kernel, self._handle = kernel, handle

    def update(self, graph: Any, /, *args: Any, **launch: Any) -> None:
        """Makes the graph's later replays run this launch in the node's place.

        Give the whole launch, with its arguments, grid and block. Its tables must be on the host.
        `graph` is the one that captured the node: PyTorch's, made with `keep_graph=True`, CuPy's,
        or the address of a `CUgraphExec`. Keep the launch's device arrays while the graph runs.
        """
        from ._arrays import graph_handle

        self.kernel._update(self._handle, graph_handle(graph), args, **launch)
