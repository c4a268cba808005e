"""Share a bill among the things that filled the context."""

from itertools import chain
from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd

from cachebill.analysis.plans import OUTPUT, Plan, share
from cachebill.analysis.study import Study
from cachebill.billing import bill
from cachebill.runs import Floats, counts

HEAD, REPLIES, SUMMARIES = "start of the prompt", "earlier replies", "summaries"
UNLOGGED, TOOL = "growth of unlogged origin", "tool: "
_KINDS = {"user": "user messages", "summary": SUMMARIES}
_FRAMING = 100  # tokens around a message, at most; its text has at most one for each byte


class _Thing(msgspec.Struct, array_like=True, gc=False):
    kind: str
    size: Annotated[float, msgspec.Meta(ge=0)]


_ARRIVED = msgspec.json.Decoder(tuple[_Thing, ...])


def spent_on(run: pd.DataFrame, **pricing: Any) -> "pd.Series[float]":
    """Dollars by what they were spent on, largest first. They sum to the bill.

    Output, breaks and fees are exact. The other parts are estimates: see `arrivals`.
    `pricing` takes the options of `bill`.
    """
    plan = Plan.of(Study(bill(run, **pricing)))
    return spending(plan.study, costed(plan, pieces_of(plan)))


def arrivals(run: pd.DataFrame, **pricing: Any) -> pd.DataFrame:
    """Each thing that entered the context, in order, under the index of its first request.

    A prompt's growth is the previous reply, and then what `arrived`, shared by size in bytes.
    `dollars` is what those `tokens` cost on entering and on every later request, breaks apart.
    """
    plan = Plan.of(Study(bill(run, **pricing)))
    pieces = costed(plan, pieces_of(plan)).sort_index(kind="stable")
    pieces["origin"] = pieces["origin"].astype("str")
    return pieces.set_axis(plan.study.labels[pieces.index])


def spending(study: Study, pieces: pd.DataFrame) -> "pd.Series[float]":
    billed = study.billed
    parts = pieces.groupby("origin")["dollars"].sum().to_dict()
    parts["breaks"], parts["output"] = study.breaks["extra_cost"].sum(), billed["output_cost"].sum()
    parts["fees"] = billed["fees"].sum()
    dollars = pd.Series(parts, name=study.unit).rename_axis("spent on").sort_index()
    if len(billed) and not study.priced.any():
        return dollars * np.nan
    return dollars[dollars != 0].sort_values(
        ascending=False, key=lambda d: d.round(9), kind="stable"
    )


def pieces_of(plan: Plan) -> pd.DataFrame:
    """The `origin` and `tokens` of all that entered, indexed by the position of its request."""
    billed, past = plan.study.whole, plan.study.past
    listed = _listed(past["arrived"][plan.new > 0].dropna(), plan.study.labels)
    rows, size = listed.index.to_numpy(), len(past)
    compacted = (past["event"] == "compaction").to_numpy()
    logged = past["arrived"].notna().to_numpy() & ~compacted
    reply = np.minimum(np.nan_to_num(counts(billed, "output"))[past["previous"]], plan.new) * logged

    # With no size for a summary, the other arrivals must not take its tokens.
    told = logged | (np.bincount(rows, listed["origin"] == SUMMARIES, size) > 0)
    weights = listed["bytes"].to_numpy() + 1
    tokens = ((plan.new - reply) * told)[rows] * weights / np.bincount(rows, weights, size)[rows]
    tokens = np.minimum(tokens, weights + _FRAMING)
    rest = plan.new - reply - np.bincount(rows, tokens, size)
    rest[rest < 1e-6] = 0  # left over from float arithmetic

    starts = pd.Series(HEAD, past.index[plan.first])
    if "purpose" in billed:  # an agent's side call is a conversation of its own
        purpose = billed["purpose"][plan.first].astype("str")
        starts = ("side call: " + purpose).mask(purpose == "compaction", SUMMARIES).fillna(HEAD)

    def piece(origin: str, sizes: Floats) -> pd.DataFrame:
        return pd.DataFrame({"tokens": sizes})[sizes > 0].assign(origin=origin)

    parts = [
        pd.DataFrame({"origin": starts, "tokens": plan.head[plan.first]}),
        piece(REPLIES, reply),
        listed[["origin"]].assign(tokens=tokens)[tokens > 0],
        piece(SUMMARIES, rest * compacted),
        piece(UNLOGGED, rest * ~compacted),
    ]
    return pd.concat(parts).astype({"origin": "category"})


def costed(plan: Plan, pieces: pd.DataFrame) -> pd.DataFrame:
    """The pieces with their `dollars`: missing where their request has no price."""
    study, past, rows = plan.study, plan.study.past, pieces.index
    held, fresh = plan.with_hits(study.on_breaks(study.breaks["lost"])).split()
    holding, entering = (np.nansum(part * plan.rates[:OUTPUT], axis=0) for part in (held, fresh))
    # Scaled to the bill itself, which also knows audio and pictures.
    paid = study.whole[["read_cost", "write_cost", "uncached_cost"]].sum(axis="columns").to_numpy()
    paid = paid * study.priced - study.on_breaks(study.breaks["extra_cost"])
    holding = paid * share(holding, holding + entering)
    a_turn = share(holding, held.sum(axis=0))

    a_token = share(paid - holding, plan.new) + _later(a_turn, plan.kept, past["previous"])
    heads = np.bincount(past["first"], np.where(plan.first, paid, plan.head * a_turn), len(past))
    dollars = np.where(plan.first[rows], heads[rows], pieces["tokens"] * a_token[rows])
    return pieces.assign(dollars=np.where((dollars == 0) & ~study.priced[rows], np.nan, dollars))


def _later(a_turn: Floats, kept: Floats, previous: "pd.Series[int]") -> Any:
    """What one token of each request's history goes on to cost in the requests after it."""
    later = [0.0] * (len(kept) + 1)  # the last place takes what a first request passes back
    rows = np.arange(len(kept))
    backwards = (column[::-1].tolist() for column in (rows, previous.to_numpy(), kept, a_turn))
    for row, before, stays, dollars in zip(*backwards, strict=True):
        later[before] += stays * (dollars + later[row])
    return np.array(later[:-1])


def _listed(arrived: "pd.Series[str]", labels: "pd.Index[Any]") -> pd.DataFrame:
    """The column `arrived` with a row for each thing in it."""
    lists = []
    for row, text in zip(arrived.index.tolist(), arrived.tolist(), strict=True):
        try:
            lists.append(_ARRIVED.decode(text))
        except msgspec.DecodeError as error:
            raise ValueError(
                f'Row {labels[row]}: arrived must look like [["tool:read", 900]]. {error}.'
            ) from None
    things = list(chain.from_iterable(lists))
    kinds = pd.Categorical(np.array([thing.kind for thing in things], dtype=object))
    origins = kinds.map(lambda kind: _KINDS.get(kind, TOOL + kind.removeprefix("tool:")))
    sizes = np.array([thing.size for thing in things], dtype=float)
    rows = arrived.index.repeat(np.fromiter(map(len, lists), int))
    return pd.DataFrame({"origin": origins, "bytes": sizes}, rows)
