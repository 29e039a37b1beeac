// Draws the data that packing.py wrote. Names reach the page only as textContent: plotly, which reads tags, gets none.
(async () => {
  "use strict";
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("timeline-data").textContent);
  const dated = data.timeLetters > 0;
  const MARGIN = { l: 52, r: 10, t: 4, b: 6 };
  const PIXELS_A_STRETCH = 2, FEWEST_STEPS = 6, MOST_DOTS = 80;
  const byFinger = matchMedia("(pointer: coarse)").matches;  // A drag must then scroll the page.
  const traces = data.panels.flatMap((panel) => panel.traces);
  const view = { site: null, range: null, log: false };

  // Reading

  async function inflated(text) {
    const letters = atob(text), bytes = new Uint8Array(letters.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
  }

  async function opened(site) {
    const bytes = await inflated(site.bytes), rows = site.rows;
    let at = 0, column = 0;
    const next = (Kind) => {
      const width = Kind.BYTES_PER_ELEMENT, joined = new Uint8Array(rows * width);
      for (let plane = 0; plane < width; plane++) for (let i = 0; i < rows; i++) joined[i * width + plane] = bytes[at++];
      return new Kind(joined.buffer);
    };
    const times = next(Float64Array);
    for (let i = 1; i < rows; i++) times[i] += times[i - 1];
    const read = () => ({ values: next(Float32Array), gap: site.gaps[column], digits: site.digits[column++] });
    const columns = new Map(traces.map((trace) => [trace, trace.kind === "band" ? [read(), read()] : [read()]]));
    const half = site.step / 2;
    const spans = data.shades.map((shade, place) =>
      shade.byRow ? runs(times, read().values, site.step) : site.spans[place].map(([a, b, value]) => [a - half, b + half, value]));
    const ends = [times[0] - half, times[rows - 1] + half, ...site.spans.flat().flatMap(([a, b]) => [a - half, b + half])];
    return { ...site, times, columns, spans, extent: [Math.min(...ends), Math.max(...ends)] };
  }

  function runs(times, marked, step) {
    const found = [];
    times.forEach((time, i) => {
      if (!marked[i]) return;
      if (marked[i - 1] && time - times[i - 1] <= 2 * step) found.at(-1)[1] = time + step / 2;
      else found.push([time - step / 2, time + step / 2]);
    });
    return found;
  }

  // Thinning: a view keeps the rows where a shown line is highest or lowest within each couple of pixels.

  function rowsInView(pixels) {
    const { times, columns } = view.site, [start, end] = view.range;
    const after = times.findIndex((time) => time >= start), before = times.findLastIndex((time) => time <= end);
    const first = after < 0 ? times.length - 1 : Math.max(after - 1, 0), last = Math.min(before + 1, times.length - 1);
    const lines = traces.filter((one) => one.shown && one.kind !== "layer").flatMap((one) => columns.get(one));
    const width = (end - start) * PIXELS_A_STRETCH / pixels, kept = new Set([first, last]);
    for (let from = first, to = first; from <= last; from = to) {
      while (to <= last && times[to] < times[from] + width) to++;
      kept.add(from);
      for (const { values } of lines) {
        let low = from, high = from;
        for (let i = from; i < to; i++) {
          if (values[i] < values[low] || isNaN(values[low])) low = i;
          if (values[i] > values[high] || isNaN(values[high])) high = i;
        }
        kept.add(low).add(high);
      }
    }
    return { rows: [...kept].sort((a, b) => a - b), width };
  }

  // A column's rows in view, in pieces that end at its gaps.
  function pieces({ values, gap }, { rows, width }) {
    const times = view.site.times, found = [];
    let previous = -Infinity;
    for (const row of rows.filter((one) => !isNaN(values[one]))) {
      if (times[row] - previous > Math.max(gap, 2 * width)) found.push([]);
      found.at(-1).push(row);
      previous = times[row];
    }
    return found;
  }

  // Drawing

  const toAxis = (time) => dated ? new Date(time).toISOString().slice(0, -1) : time;
  const fromAxis = (x) => dated ? Date.parse(x.replace(" ", "T").replace(/T\d\d$/, "$&:00") + (x.length > 10 ? "Z" : "")) : x;
  const timeText = (time) => dated ? toAxis(time).slice(0, data.timeLetters).replace("T", " ") : `step ${+time.toPrecision(10)}`;

  // One plotly trace through lists of [row, value], with a break after each list.
  function through(lists, look) {
    const points = lists.flatMap((list) => [...list, null]);
    const x = points.map((point) => point && toAxis(view.site.times[point[0]]));
    return { type: "scatter", mode: "lines", hoverinfo: "skip", x, y: points.map((point) => point && point[1]), ...look };
  }

  function area(parts, lower, upper, colour) {
    const outline = (part) => [...part.map((row) => [row, upper(row)]), ...part.map((row) => [row, lower(row)]).reverse()];
    return through(parts.map(outline), { fill: "toself", fillcolor: colour, line: { width: 0 } });
  }

  function drawn(panel, inView, log) {
    const up = new Map(), down = new Map();
    return panel.traces.filter((trace) => trace.shown).flatMap((trace) => {
      const [column, upper] = view.site.columns.get(trace), values = column.values, parts = pieces(column, inView);
      if (trace.kind === "band") {  // On a log axis, a bound of zero lies at the foot.
        const floor = (value) => log ? Math.max(value, log[0] / 10) : value;
        return area(parts, (row) => floor(values[row]), (row) => floor(upper.values[row]), trace.colour + "40");
      }
      if (trace.kind === "layer") {
        return [[up, Math.max], [down, Math.min]].map(([heights, side]) => {
          const below = new Map(heights), foot = (row) => below.get(row) ?? panel.baseline;
          for (const row of parts.flat()) heights.set(row, foot(row) + side(values[row], 0));
          return area(parts, foot, (row) => heights.get(row), trace.colour);
        });
      }
      const points = (part) => part.map((row) => [row, log && values[row] <= 0 ? null : values[row]]);
      const dots = parts.flat().length <= MOST_DOTS ? parts : parts.filter((part) => part.length === 1);
      return [
        through(parts.map(points), { name: "line", line: { color: trace.colour, width: 1.2 } }),
        through(dots.map(points), { mode: "markers", marker: { color: trace.colour, size: 4 } }),
      ];
    });
  }

  // The ends of a log axis. A simulation that dwindles to nothing must not squeeze the observations, which come last.
  function positiveRange(panel, { rows }) {
    const ranges = panel.traces.filter((trace) => trace.shown).flatMap((trace) => view.site.columns.get(trace))
      .map(({ values }) => rows.map((row) => values[row]).filter((value) => value > 0)).filter((values) => values.length)
      .map((values) => [Math.min, Math.max].map((end) => values.reduce((a, b) => end(a, b))));
    if (!ranges.length) return [1, 10];
    return [Math.max(Math.min(...ranges.map(([low]) => low)), ranges.at(-1)[0] / 30) / 1.1, 1.1 * Math.max(...ranges.flat())];
  }

  function shapes() {
    const [start, end] = view.range, at = (time) => Math.min(Math.max((time - start) / (end - start), 0), 1).toFixed(6);
    return data.shades.flatMap((shade, place) => {
      const spans = shade.shown ? view.site.spans[place].filter(([a, b]) => b > start && a < end) : [];
      const path = spans.map(([a, b]) => `M${at(a)},0L${at(a)},1L${at(b)},1L${at(b)},0Z`).join("");
      const line = { width: shade.byRow ? 0 : 1, color: shade.colour + "60" };  // A short stretch must not vanish.
      return path ? [{ type: "path", path, xref: "paper", yref: "paper", layer: "below", fillcolor: shade.colour + "26", line }] : [];
    });
  }

  // The one value that a suspect stretch held.
  function levels() {
    const [start, end] = view.range;
    return data.shades.flatMap((shade, place) => view.site.spans[place]
      .filter(([a, b, value]) => shade.shown && value != null && b > start && a < end)
      .map(([a, b, value]) => ({ type: "scatter", mode: "lines", x: [a, b].map(toAxis), y: [value, value],
                                 line: { color: shade.colour, width: 1.5, dash: "dot" } })));
  }

  function draw() {
    const width = byId("timeline-panels").clientWidth, inView = rowsInView(width - MARGIN.l - MARGIN.r);
    Object.assign(view, { rows: inView.rows, width });
    data.panels.forEach((panel, place) => {
      const last = place === data.panels.length - 1, log = view.log && !place && positiveRange(panel, inView);
      const margin = { ...MARGIN, b: last ? 40 : MARGIN.b, autoexpand: false }, grid = { gridcolor: "#e8e8e8" };
      Plotly.react(panel.plot, [...drawn(panel, inView, log), ...(place ? [] : levels())], {
        width, margin, height: (place ? 115 : 220) + margin.b, showlegend: false, hovermode: false, shapes: shapes(),
        dragmode: byFinger ? false : "zoom", font: { family: "system-ui, sans-serif", size: 11, color: "#222" },
        xaxis: { ...grid, type: dated ? "date" : "linear", range: view.range.map(toAxis), showticklabels: last,
                 zeroline: false, tickangle: 0, nticks: Math.round(width / 90), exponentformat: "none" },
        yaxis: { ...grid, fixedrange: true, exponentformat: "e", zerolinecolor: "#999", nticks: place ? 5 : 7,
                 ...(log ? { type: "log", range: log.map(Math.log10), minorloglabels: "complete" } : { type: "linear" }) },
      }, { displayModeBar: false, doubleClick: false, showTips: false, showAxisDragHandles: false });
    });
    data.shades.forEach((shade, place) => { shade.key.hidden = !view.site.spans[place].length; });
    showValues(null);
  }

  function showValues(row) {
    const { times, columns, step } = view.site, [start, end] = view.range, cursor = byId("timeline-cursor");
    const text = ({ values, digits }) => isNaN(values[row]) ? "none" : String(+values[row].toPrecision(digits));
    for (const trace of traces) trace.value.textContent = row === null ? "" : columns.get(trace).map(text).join(" to ");
    const shaded = (shade, place) => view.site.spans[place].some(([a, b]) => a <= times[row] && times[row] <= b);
    byId("timeline-time").textContent = row === null ? `${timeText(start + step / 2)} to ${timeText(end - step / 2)}`
      : [timeText(times[row]), ...data.shades.filter(shaded).map((shade) => shade.name)].join(" · ");
    cursor.hidden = row === null;
    const pixels = byId("timeline-panels").clientWidth - MARGIN.l - MARGIN.r;
    if (row !== null) cursor.style.left = `${MARGIN.l + pixels * (times[row] - start) / (end - start)}px`;
  }

  // Controls

  function show([start, end]) {
    const [first, last] = view.site.extent;
    const length = Math.min(Math.max(end - start, FEWEST_STEPS * view.site.step), last - first);
    start = Math.min(Math.max((start + end - length) / 2, first), last - length);
    view.range = [start, start + length];
    draw();
  }

  function move(shift, zoom) {
    const [start, end] = view.range, middle = (start + end) / 2 + shift * (end - start), half = zoom * (end - start) / 2;
    show([middle - half, middle + half]);
  }

  let asked = 0;
  async function visit(name, period) {
    const turn = ++asked, site = await opened(data.sites.find((one) => one.name === name));
    if (turn !== asked) return;
    view.site = site;
    byId("timeline-site").placeholder = site.name;
    byId("timeline-site").value = "";  // The list of sites then offers them all.
    byId("timeline-at").textContent = site.name;
    byId("timeline-message").textContent = "";
    show(period ?? site.extent);
  }

  function add(parent, tag, properties = {}) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
  }

  function addKey(parent, item, rivals = []) {
    item.key = add(parent, "label");
    item.box = add(item.key, "input", { type: "checkbox", checked: item.shown });
    item.box.style.accentColor = item.colour;
    item.box.onchange = () => {
      for (const rival of rivals) rival.shown = rival.box.checked = rival === item && item.box.checked;
      item.shown = item.box.checked;
      draw();
    };
    add(item.key, "span", { textContent: item.name, title: item.name, className: "name" }).style.borderColor = item.colour;
  }

  function pointAt(event) {
    const box = byId("timeline-panels").getBoundingClientRect(), [start, end] = view.range, times = view.site.times;
    const time = start + (end - start) * (event.clientX - box.left - MARGIN.l) / (box.width - MARGIN.l - MARGIN.r);
    const inside = view.rows.filter((row) => start <= times[row] && times[row] <= end);
    const nearer = (a, b) => Math.abs(times[b] - time) < Math.abs(times[a] - time) ? b : a;
    showValues(inside.length ? inside.reduce(nearer) : null);
  }

  function pickSite(event) {
    const typed = event.target.value.trim(), lower = typed.toLowerCase(), names = data.sites.map((site) => site.name);
    if (!typed) return;
    const like = data.allSites.includes(typed) ? [typed] : data.allSites.filter((name) => name.toLowerCase().includes(lower));
    if (like.length === 1 && names.includes(like[0])) {
      const zoomed = view.range[1] - view.range[0] < 0.99 * (view.site.extent[1] - view.site.extent[0]);
      return visit(like[0], zoomed ? view.range : null);
    }
    byId("timeline-message").textContent = !like.length ? `There is no site “${typed}”.`
      : like.length > 1 ? `${like.length} sites match “${typed}”. Type more.`
      : `${like[0]} is not in this file. The note under the timeline says how to get it.`;
  }

  async function follow({ site, period, shade }) {
    for (const one of shade ? data.shades.filter((each) => each.byRow) : []) one.box.checked = one.shown = one.name === shade;
    const beside = period && Math.max((period[1] - period[0]) / 10, 15 * view.site.step);
    await visit(site ?? view.site.name, period && [period[0] - beside, period[1] + beside]);
    byId("timeline").scrollIntoView();
  }

  // Until this has worked, the page keeps its still figures.
  add(document.head, "script", { textContent: new TextDecoder().decode(await inflated(byId("timeline-library").textContent)) });
  if (!window.Plotly) return;
  for (const shade of data.shades) addKey(byId("timeline-shades"), shade);
  for (const panel of data.panels) {
    const keys = add(byId("timeline-panels"), "div", { className: "keys" });
    add(keys, "b", { textContent: panel.title });
    for (const trace of panel.traces[0].kind === "layer" ? panel.traces : [...panel.traces].reverse()) {  // The top one first.
      addKey(keys, trace, panel.oneAtATime ? panel.traces : []);
      trace.value = add(trace.key, "output", { className: trace.kind, ariaLive: "off" });
    }
    panel.plot = add(byId("timeline-panels"), "div", { className: "plot", role: "img", ariaLabel: panel.title });
  }
  for (const name of data.sites.map((site) => site.name).sort()) add(byId("timeline-sites"), "option", { value: name });
  document.body.classList.add("live");
  await visit(data.sites[0].name, null);

  const actions = { in: () => move(0, 1 / 3), out: () => move(0, 3), earlier: () => move(-0.5, 1),
                    later: () => move(0.5, 1), whole: () => show(view.site.extent) };
  for (const button of document.querySelectorAll("[data-action]")) button.onclick = actions[button.dataset.action];
  for (const link of document.querySelectorAll("[data-place]")) {
    link.onclick = (event) => { event.preventDefault(); follow(data.places[link.dataset.place]); };
  }
  for (const { plot } of data.panels) {
    plot.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change) show([0, 1].map((end) => fromAxis(change[`xaxis.range[${end}]`])));
    });
    if (!byFinger) plot.on("plotly_doubleclick", actions.whole);  // plotly counts one tap as two clicks.
    plot.onpointermove = plot.onpointerdown = pointAt;
  }
  byId("timeline-panels").onpointerleave = (event) => event.pointerType === "touch" || showValues(null);
  byId("timeline-log").checked = false;
  byId("timeline-log").onchange = (event) => { view.log = event.target.checked; draw(); };
  byId("timeline-site").onchange = pickSite;
  addEventListener("resize", () => [0, view.width].includes(byId("timeline-panels").clientWidth) || draw());
  addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((one) => { one.open = true; }));
  byId("timeline").dataset.ready = "yes";
})();
