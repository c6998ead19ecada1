"""The `sir` model in Mesa 3: an agent per cell of a Moore grid, of which only the infectious ones act.

Each process builds the grid and its agents once, before timing starts, and resets them between runs.
"""

from functools import cache

import mesa
from mesa.discrete_space import Cell, FixedAgent, OrthogonalMooreGrid

import process_pool
from workload import Params, Seed


class Person(FixedAgent):
    def __init__(self, model: "Epidemic", cell: Cell) -> None:
        super().__init__(model)
        self.cell = cell

    def infect(self) -> None:
        self.susceptible, self.age = False, 0
        self.model.active.add(self)
        self.model.total += 1

    def step(self) -> None:
        model, draw = self.model, self.random.random
        for other in self.neighbors:
            if other.susceptible and draw() < model.p_infect:
                other.infect()
        self.age += 1
        if self.age == model.infectious_steps:
            model.active.remove(self)


class Epidemic(mesa.Model):
    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.grid = OrthogonalMooreGrid((height, width), torus=True, random=self.random)
        self.people = [Person(self, cell) for cell in self.grid.all_cells]
        for person in self.people:
            person.neighbors = list(person.cell.neighborhood.agents)

    def reset(self, p: Params, seed: Seed) -> None:
        self.random.seed(str(seed))
        self.p_infect, self.infectious_steps, self.total = p["p_infect"], p["infectious_steps"], 0
        self.active = mesa.agent.AgentSet([], random=self.random)
        self.agents.set("susceptible", True)
        for person in self.random.sample(self.people, p["initial_infected"]):
            person.infect()

    def step(self) -> None:
        self.active.do("step")  # iterates over a snapshot, so the newly infected wait for the next step


build = cache(Epidemic)


def run(p: Params, seed: Seed, max_steps: int) -> tuple[int, int]:
    if p["immune_steps"] != float("inf"):
        raise SystemExit("the Mesa peer does not implement immune_steps")
    model, steps = build(p["height"], p["width"]), 0
    model.reset(p, seed)
    while len(model.active) and steps < max_steps:
        model.step()
        steps += 1
    return steps, model.total


if __name__ == "__main__":
    process_pool.main(run)
