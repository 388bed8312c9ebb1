"""Showing measurements."""

HEADER = (
    "| Case | fastskel | Peers, fastest first | Ratio | One thread | Target | Peak MB |\n"
    "|---|--:|---|--:|--:|--:|--:|"
)


def peers_by_speed(row):
    seconds = row.get("seconds", {})
    return sorted((who for who in seconds if who != "fastskel"), key=seconds.get)


def ratio(row):
    """The fastest peer's time over ours; None without a peer or a target."""
    peers = row["target"] and peers_by_speed(row)
    return row["seconds"][peers[0]] / row["seconds"]["fastskel"] if peers else None


def is_against_a_peer(row):
    """Not so a floor, such as the parser that a reader calls, nor a C program against Python."""
    return bool(ratio(row)) and row["target"] >= 1 and not row["case"].startswith("export")


def _ratio_cell(row):
    if "failed" in row:
        return "failed"
    return f"{ratio(row):.3g}x{' (short)' * (ratio(row) < row['target'])}" if ratio(row) else ""


def format_row(row):
    for outcome in row.keys() & {"skipped", "failed"}:
        return f"| {row['case']} | | {outcome}: {row[outcome]} | | | | |"

    def megabytes(who, form):
        measured = row["megabytes"].get(who)
        return "" if measured is None else form.format(round(measured))

    peers = [
        f"{who} {_duration(row['seconds'][who])}{megabytes(who, ' ({} MB)')}"
        for who in peers_by_speed(row)
    ]
    cells = [
        row["case"],
        _duration(row["seconds"]["fastskel"]),
        ", ".join(peers) or "none installed",
        _ratio_cell(row),
        _ratio_cell(row["one_thread"]) if "one_thread" in row else "",
        f"{row['target']:.3g}x" if ratio(row) else "",
        megabytes("fastskel", "{}"),
    ]
    return f"| {' | '.join(cells)} |"


def _duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"


def draw_chart(rows, path):
    from matplotlib.figure import Figure

    rows = sorted((row for row in rows if ratio(row)), key=ratio)
    figure = Figure(figsize=(10, 1 + 0.22 * len(rows)), layout="constrained")
    axis = figure.subplots()
    colours = ["tab:blue" if ratio(row) >= row["target"] else "tab:orange" for row in rows]
    axis.barh(
        [row["case"] for row in rows], [ratio(row) - 1 for row in rows], left=1, color=colours
    )
    axis.set(xscale="log", xlabel="times as fast as the fastest peer (orange: short of its target)")
    axis.margins(y=0.005)
    axis.tick_params(axis="y", labelsize=8)
    figure.savefig(path)
