"""Lesson 10's teams, drawn as graphs of who hears whom."""

from collections.abc import Hashable, Mapping, Sequence
from math import atan2, cos, degrees, hypot, sin, tau

import altair as alt
import pandas as pd

from cachebill.display.figure import INK, OTHERS, Figure, figure

Schedule = Sequence[tuple[Hashable, Sequence[Hashable]]]
Point = tuple[float, float]
_CELL, _RING, _GAP = 132, 50, 17  # pixels: one team's square, its circle, and an arrow's margin
_WIDTH, _ROW = 340, 160  # the teams wrap into rows that fit a projector


def team_graphs(teams: Mapping[str, Schedule]) -> Figure:
    """A circle for each agent that acts, and an arrow to each one that hears its notes."""
    agents, arrows, names = [], [], []
    edge, top = 0.0, 0
    for team, schedule in teams.items():
        width = _CELL if any(heard for _, heard in schedule) else _CELL / 2
        if edge + width > _WIDTH:
            edge, top = 0.0, top + _ROW
        centre, edge = (edge + width / 2, top + _CELL / 2), edge + width
        places = _places(schedule, centre)
        names.append((centre[0], top + _CELL + 6, team))
        agents += [(*place, str(agent)) for agent, place in places.items()]
        pairs = dict.fromkeys((agent, other) for agent, heard in schedule for other in heard)
        arrows += [_arrow(places[a], places[b]) for a, b in pairs if b in places]

    def layer(name: str) -> alt.Chart:
        chart: alt.Chart = alt.Chart(alt.NamedData(name))
        return chart.encode(alt.X("x:Q", scale=None), alt.Y("y:Q", scale=None))

    chart = alt.layer(
        layer("arrows").mark_rule(color=INK).encode(x2="x0:Q", y2="y0:Q"),
        layer("arrows")
        .mark_point(
            shape="triangle-right", filled=True, size=60, color=INK, opacity=1, tooltip=None
        )
        .encode(alt.Angle("angle:Q", scale=None)),
        layer("agents").mark_circle(size=640, color=OTHERS[0], opacity=1, tooltip=None),
        layer("agents").mark_text(color="white", fontSize=11).encode(text="name:N"),
        layer("names").mark_text(fontSize=14, fontWeight="bold").encode(text="name:N"),
    )
    return figure(
        chart.properties(title="Who hears whom", width=_WIDTH, height=top + _CELL + 16),
        agents=pd.DataFrame(agents, columns=["x", "y", "name"]),
        arrows=pd.DataFrame(arrows, columns=["x0", "y0", "x", "y", "angle"]),
        names=pd.DataFrame(names, columns=["x", "y", "name"]),
    )


def _places(schedule: Schedule, centre: Point) -> dict[Hashable, Point]:
    """The agents around a circle, with a lead, or an agent that works alone, in the middle."""
    agents = list(dict.fromkeys(agent for agent, _ in schedule))
    around = [agent for agent in agents if agent != "lead" and len(agents) > 1]
    places = dict.fromkeys(agents, centre)
    for n, agent in enumerate(around):
        turn = tau * (n / len(around) - 3 / 8)
        places[agent] = (centre[0] + _RING * cos(turn), centre[1] + _RING * sin(turn))
    return places


def _arrow(start: Point, end: Point) -> tuple[float, ...]:
    """A line's two ends, clear of the circles, and the angle of its head."""
    across, down = end[0] - start[0], end[1] - start[1]
    dx, dy = (_GAP * side / hypot(across, down) for side in (across, down))
    return (
        start[0] + dx,
        start[1] + dy,
        end[0] - dx,
        end[1] - dy,
        degrees(atan2(down, across)) % 360,
    )
