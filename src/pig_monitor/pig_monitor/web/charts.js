// The charts of the dashboard and the report. In a series, null is no data.
const charts = (() => {
  const colours = { ...JSON.parse(document.querySelector("main").dataset.colours), lying: "#7a8fb8" };
  const measured = (values) => values.some((value) => value !== null);

  const shadeGaps = (present) => ({
    id: "gaps",
    beforeDatasetsDraw({ ctx, chartArea: { left, top, width, height } }) {
      const edge = (index) => Math.round(left + (index * width) / present.length);
      ctx.fillStyle = "#e3e5e8";
      present.forEach((value, index) => {
        if (value === null) ctx.fillRect(edge(index), top, edge(index + 1) - edge(index), height);
      });
    },
  });

  function draw(canvas, series, present, datasets, y, stacked = false) {
    const days = new Set(series.day).size;
    // Ticks fall on the barn's own whole hours, or on its days.
    const tick = (_, index) => days > 2
      ? (index && series.day[index] !== series.day[index - 1] ? series.day[index] : null)
      : (/^(00|03|06|09|12|15|18|21):00/.test(series.clock[index]) ? series.clock[index] : null);
    const key = { type: "bar", label: "no data", data: [], backgroundColor: "#e3e5e8" };
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, {
      type: "line",
      data: { labels: series.day.map((day, i) => `${day} ${series.clock[i]}`), datasets: [...datasets, key] },
      plugins: [shadeGaps(present)],
      options: {
        animation: false, maintainAspectRatio: false, interaction: { mode: "index", intersect: false },
        datasets: { bar: { barPercentage: 1, categoryPercentage: 1, grouped: false } },
        elements: {
          // A lone value between two gaps has no line, so it needs a dot.
          point: { radius: ({ dataset: { data }, dataIndex: i }) => (data[i - 1] ?? data[i + 1] ?? null) === null ? 2 : 0 },
          line: { borderWidth: 2 },
        },
        plugins: { legend: { position: "bottom", labels: { boxWidth: 12 } } },
        scales: {
          x: { stacked, offset: true, grid: { display: false }, ticks: { callback: tick, maxRotation: 0 } },
          y: { stacked, beginAtZero: true, ...y },
        },
      },
    });
  }

  const line = (label, data, colour) => ({
    label: measured(data) ? label : `${label} (not measured)`, data, borderColor: colour, backgroundColor: colour,
  });
  const percent = (shares) => shares.map((share) => share && Math.round(1000 * share) / 10);
  const postureLines = (series) => Object.entries(colours)
    .filter(([name]) => name !== "lying" || measured(series.lying))
    .map(([name, colour]) => line(name.replace("_", " "), percent(series[name]), colour));
  const shareAxis = { max: 100, ticks: { callback: (value) => `${value}%` } };

  return {
    sounds(canvas, series) {
      const band = series.low.map((low, i) => low === null ? null : [Math.round(low), Math.round(series.high[i])]);
      const whole = (rates) => rates.map((rate) => rate && Math.round(rate));
      draw(canvas, series, series.listened_s, [
        line("coughs", whole(series.coughs_per_hour), "#b3261e"),
        line("screams", whole(series.screams_per_hour), "#6d4c9f"),
        { type: "bar", label: measured(band) ? "usual coughing" : "usual coughing (still learning)", data: band, backgroundColor: "#c4e3d0" },
      ], {});
    },
    postures(canvas, series) {
      const bars = postureLines(series).map((one) => ({ ...one, type: "bar" }));
      draw(canvas, series, series.frames, bars, shareAxis, true);
    },
    postureCurves(canvas, series) {
      const up = { ...line("not lying", percent(series.not_lying), "#1c2430"), borderWidth: 3 };
      draw(canvas, series, series.frames, [up, ...postureLines(series)], shareAxis);
    },
  };
})();
