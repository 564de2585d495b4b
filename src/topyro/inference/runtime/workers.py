"""Who runs a pass over the slabs: threads on one device, or every device of every process."""

import json
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from scipy import sparse

from topyro.corpus.documents import Corpus
from topyro.corpus.passages import with_passages
from topyro.corpus.tiles import Slab, TiledCorpus, rows_per_slot, tile_corpus
from topyro.inference import runtime
from topyro.models.model import Model

_AXIS = "documents"
_SPLIT = PartitionSpec(_AXIS)
_WHOLE = PartitionSpec()

SlabKernel = Callable[..., tuple[Any, Any]]


class Threads:
    """`n_jobs` threads, each summing its own share of the slabs.

    With `rows_per_slot`, every corpus gets tiles of that one shape.
    """

    rank, n_local, n_devices = 0, 1, 1

    def __init__(self, rows_per_slot: int | None = None) -> None:
        self._rows_per_slot = rows_per_slot
        self._n_shards = runtime.current().n_jobs if jax.default_backend() == "cpu" else 1

    def place(self, corpus: Corpus) -> tuple[TiledCorpus, Any]:
        """Tile `corpus`, and put its slabs where the kernel runs."""
        rows = self._rows_per_slot or rows_per_slot(corpus)
        tiled = tile_corpus(corpus, self._n_shards, rows_per_slot=rows)
        return tiled, jax.device_put(tiled.slabs)

    def sweep(self, kernel: SlabKernel, slabs: Any, shapes: Any, *args: Any) -> tuple[Any, list]:
        """Run `kernel(slab, totals, *args) -> (totals, result)`, from zeros of these shapes."""
        args = jax.device_put(args)
        results: list[Any] = [None] * len(slabs)

        def run(shard: int) -> Any:
            totals = _zeros(shapes)
            for index in range(shard, len(slabs), self._n_shards):
                totals, results[index] = kernel(slabs[index], totals, *args)
            return totals

        totals = runtime.thread_map(run, range(min(self._n_shards, len(slabs))))
        return (totals[0] if len(totals) == 1 else _add(totals)), results

    def total(self, values: Any) -> Any:
        """The sum of `values` over the processes, of which there is one."""
        return values

    def first(self, values: Any) -> Any:
        """The first process's `values`."""
        return values

    def joined(self, rows: np.ndarray) -> np.ndarray:
        """The `rows` of every process, one after another."""
        return rows

    def of_each(self, value: Any) -> list[Any]:
        """Every process's `value`, which JSON must be able to hold."""
        return [value]

    def alone(self) -> "Threads":
        """This process's workers, whose sums leave the other processes out."""
        return self

    def side_by_side(self, function: Callable, shares: list[Any], *args: Any) -> Any:
        """`function(share, *args, axis)` on each device. `axis` names the devices, if several."""
        return function(shares[0], *args, None)


class Devices:
    """Documents sharded over all devices by `shard_map`, and their statistics summed by `psum`."""

    def __init__(self, is_alone: bool = False) -> None:
        devices = jax.local_devices() if is_alone else jax.devices()
        self._mesh = Mesh(np.array(devices), (_AXIS,))
        self.n_local, self.n_devices = jax.local_device_count(), len(devices)
        self.rank = 0 if is_alone else jax.process_index()
        if (checkpoints := runtime.current().checkpoints) and not is_one_process(self):
            checkpoints.share(self.rank, self.joined)

    def place(self, corpus: Corpus) -> tuple[TiledCorpus, Any]:
        """Tile this process's documents, and send the slabs in rounds of one for each device."""
        tiled = tile_corpus(corpus, self.n_local)
        sizes = [len(tiled.slabs), max(len(slab.spans) for slab in tiled.slabs)]
        n_slabs, n_tiles = self.joined(np.array([sizes])).max(axis=0)
        slabs = [_lengthened(slab, n_tiles) for slab in tiled.slabs]
        n_slabs += -n_slabs % self.n_local
        slabs += [slabs[0]._replace(n_used=np.int32(0))] * (n_slabs - len(slabs))
        rounds = [
            jax.tree.map(self._split, *slabs[first : first + self.n_local])
            for first in range(0, n_slabs, self.n_local)
        ]
        return tiled, (rounds, len(tiled.slabs))

    def sweep(self, kernel: SlabKernel, slabs: Any, shapes: Any, *args: Any) -> tuple[Any, list]:
        """As `Threads.sweep`. The results are those of this process's slabs."""
        rounds, n_slabs = slabs
        run, add_up = _sharded(kernel, self._mesh)
        args = jax.tree.map(lambda array: self._placed(np.asarray(array), _WHOLE), args)
        totals = jax.tree.map(
            lambda zeros: self._split(*[zeros] * self.n_local), jax.device_get(_zeros(shapes))
        )
        results = []
        for slab in rounds:
            totals, result = run(slab, totals, args)
            local = jax.tree.map(_local_rows, result)
            results += [jax.tree.map(lambda a, i=i: a[i], local) for i in range(self.n_local)]
        return jax.device_get(add_up(totals)), results[:n_slabs]

    def total(self, values: Any) -> Any:
        """The sum of `values` over the processes."""
        if is_one_process(self):
            return values
        gathered = multihost_utils.process_allgather(jax.tree.map(np.asarray, values))
        return jax.tree.map(lambda array: array.sum(axis=0), gathered)

    def first(self, values: Any) -> Any:
        """The first process's `values`."""
        if is_one_process(self):
            return values
        return jax.device_get(multihost_utils.broadcast_one_to_all(values))

    def joined(self, rows: np.ndarray) -> np.ndarray:
        """The `rows` of every process, one after another."""
        if is_one_process(self):
            return rows
        # As bytes, since JAX would narrow 64-bit numbers.
        mine = np.frombuffer(rows.tobytes(), np.uint8)
        sizes = multihost_utils.process_allgather(np.int32(len(mine))).ravel()
        padded = multihost_utils.process_allgather(np.pad(mine, (0, sizes.max() + 1 - len(mine))))
        parts = zip(padded.reshape(len(sizes), -1), sizes, strict=True)
        together = np.concatenate([part[:size] for part, size in parts])
        return together.view(rows.dtype).reshape(-1, *rows.shape[1:])

    def of_each(self, value: Any) -> list[Any]:
        """Every process's `value`, which JSON must be able to hold."""
        lines = self.joined(np.frombuffer(json.dumps(value).encode() + b"\n", np.uint8))
        return [json.loads(line) for line in lines.tobytes().splitlines()]

    def alone(self) -> "Devices":
        """This process's devices, whose sums leave the other processes out."""
        return Devices(is_alone=True)

    def side_by_side(self, function: Callable, shares: list[Any], *args: Any) -> Any:
        """As `Threads.side_by_side`. Every device must come to the same result.

        A device gets its own process's `args`, so only their shapes need agree.
        """
        run = _side_by_side(function, self._mesh)
        given = jax.tree.map(self._split, *shares), jax.tree.map(self._on_each, args)
        return jax.device_get(run(*given))

    def _on_each(self, array: Any) -> jax.Array:
        copies = [jax.device_put(np.asarray(array)[None], each) for each in jax.local_devices()]
        shape, sharding = (self.n_devices, *np.shape(array)), NamedSharding(self._mesh, _SPLIT)
        return jax.make_array_from_single_device_arrays(shape, sharding, copies)

    def _split(self, *arrays: np.ndarray) -> jax.Array:
        return self._placed(np.stack(arrays), _SPLIT)

    def _placed(self, local: np.ndarray, spec: PartitionSpec) -> jax.Array:
        return jax.make_array_from_process_local_data(NamedSharding(self._mesh, spec), local)


Workers = Threads | Devices


def is_one_process(workers: Workers) -> bool:
    """Whether these workers hold every document."""
    return workers.n_devices == workers.n_local


def gathered(workers: Workers, corpus: Corpus) -> Corpus:
    """The documents of every process as one corpus. It is for samples of a bounded size."""
    if is_one_process(workers):
        return corpus
    counts, join = corpus.counts, workers.joined
    ends = np.cumsum(np.append(0, join(np.diff(counts.indptr).astype(np.int64))))
    entries = join(counts.data), join(counts.indices.astype(np.int32)), ends
    groups = np.arange(len(corpus)) if corpus.groups is None else corpus.groups
    if passages := corpus.passages and corpus.passages.compact():
        before = sum(workers.of_each(len(passages.vectors))[: workers.rank])
        arrays = passages.vectors, (passages.rows + before).astype(np.int32), passages.shares
        passages = type(passages)(*map(join, arrays))
    words = sparse.csr_array(entries, shape=(len(ends) - 1, corpus.n_words))
    return replace(
        corpus,
        counts=with_passages(words, passages),
        labels=join(corpus.labels),
        weights=join(corpus.weights),
        inputs=jax.tree.map(join, corpus.inputs),
        groups=join(groups.astype(np.int64) * workers.n_devices + workers.rank),
    )


def gathered_sample(workers: Workers, corpus: Corpus, most: int) -> Corpus:
    """At most about `most` of all the processes' documents, evenly spaced."""
    step = 1 + int(workers.total(len(corpus))) // most
    return gathered(workers, corpus.take(np.arange(0, len(corpus), step)))


def with_equal_places(workers: Workers, corpus: Corpus) -> Corpus:
    """`corpus` with as many places for a document's passages as any process needs."""
    passages = corpus.passages
    found = workers.of_each(passages and (passages.n_dimensions, passages.rows.shape[1]))
    if len({each and each[0] for each in found}) > 1:
        raise ValueError("Every process needs vectors of the same width, or none may have any.")
    if passages is None or is_one_process(workers):
        return corpus
    more = [(0, 0), (0, max(each[1] for each in found) - passages.rows.shape[1])]
    wide = replace(passages, rows=np.pad(passages.rows, more), shares=np.pad(passages.shares, more))
    return replace(corpus, counts=with_passages(corpus.counts, wide))


def check_agreement(workers: Workers, model: Model) -> None:
    """Refuse processes whose models differ in size."""
    sizes = (model.n_words, model.n_classes, model.n_topics, model.n_source_topics)
    mine = np.uint32(zlib.crc32(repr(sizes).encode()))
    if workers.total(np.int32(workers.first(mine) != mine)):
        raise ValueError(
            "The processes disagree on the number of words, classes or topics. Use one "
            "vocabulary, pass the same classes= to fit, and give the number of topics."
        )


@cache
def _side_by_side(function: Callable, mesh: Mesh) -> Callable:
    def on_device(share: Any, args: Any) -> Any:
        share, args = jax.tree.map(lambda array: array[0], (share, args))
        return function(share, *args, _AXIS)

    specs: dict[str, Any] = {"in_specs": (_SPLIT, _SPLIT), "out_specs": _WHOLE}
    return jax.jit(jax.shard_map(on_device, mesh=mesh, check_vma=False, **specs))


@cache
def _sharded(kernel: SlabKernel, mesh: Mesh) -> tuple[Callable, Callable]:
    def on_device(slab: Any, totals: Any, args: Any) -> Any:
        slab, totals = jax.tree.map(lambda array: array[0], (slab, totals))
        return jax.tree.map(lambda array: array[None], kernel(slab, totals, *args))

    def add_up(totals: Any) -> Any:
        return jax.tree.map(lambda array: jax.lax.psum(array[0], _AXIS), totals)

    run = jax.shard_map(
        on_device, mesh=mesh, in_specs=(_SPLIT, _SPLIT, _WHOLE), out_specs=_SPLIT, check_vma=False
    )
    summed = jax.shard_map(add_up, mesh=mesh, in_specs=_SPLIT, out_specs=_WHOLE)
    return jax.jit(run, donate_argnums=1), jax.jit(summed)


def _local_rows(array: jax.Array) -> np.ndarray:
    shards = sorted(array.addressable_shards, key=lambda shard: shard.index[0].start or 0)
    return np.concatenate([np.asarray(shard.data) for shard in shards])


def _lengthened(slab: Slab, n_tiles: int) -> Slab:
    def pad(array: np.ndarray) -> np.ndarray:
        return np.pad(array, [(0, n_tiles - len(array))] + [(0, 0)] * (array.ndim - 1))

    return Slab(jax.tree.map(pad, slab.tiles), pad(slab.spans), slab.n_used)


def _zeros(shapes: Any) -> Any:
    return _zeros_kernel(shapes)()


@cache
def _zeros_kernel(shapes: Any) -> Callable[[], Any]:
    return jax.jit(lambda: jax.tree.map(lambda s: jax.numpy.zeros(s.shape, s.dtype), shapes))


@jax.jit
def _add(totals: list[Any]) -> Any:
    return jax.tree.map(lambda *arrays: sum(arrays[1:], arrays[0]), *totals)
