"""A rank's costs must not grow with the job: the quick form of scripts/count-costs."""

from harness import BIN, call, launcher

MEMORY = 4


def costs_in_a_column(ranks):
    """In a column of cubes, each rank has two neighbours however long the column is."""
    said = call(*launcher(ranks), BIN / "rank_costs", "1", "1", str(ranks)).stdout
    rows = [line.split(",") for line in said.splitlines()]
    return {task: [int(number) for number in numbers] for task, *numbers in rows}


def test_four_times_the_ranks_cost_a_rank_no_more():
    few, many = costs_in_a_column(4), costs_in_a_column(16)
    assert len(many) == 16
    for task, costs in many.items():
        # A longer grid has more shells, and a transpose has a message for each pair of ranks.
        # With one block a rank, as for the map, a keeper of the directory hears from up to 15.
        grows = "spectrum" in task or task in ("set-up of a map", "regrid of a map")
        for kind in [MEMORY] if grows else range(len(costs)):
            assert costs[kind] <= 1.4 * few[task][kind], (task, few[task], costs)
