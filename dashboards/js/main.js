"use strict";
// The frame around the views: navigation, filters and theme.

function filterGroup({ key, label, rows, except }) {
  const values = distinct(rows, key).filter((value) => value !== except);
  if (values.length < 2) return null;
  const box = (value, at) => {
    const others = hidden(key).filter((each) => each !== value);
    const onchange = (event) => go({ [`hide-${key}`]: event.target.checked ? others : [...others, value] });
    const input = el("input", { type: "checkbox", id: `filter-${key}-${at}`, checked: !hidden(key).includes(value), onchange });
    return el("label", {}, input, ` ${value}`);
  };
  return el("fieldset", {}, el("legend", { class: "muted" }, label), values.map(box));
}

function render() {
  const byId = (id) => document.getElementById(id);
  const focused = document.activeElement?.id;
  const available = VIEWS.filter((view) => view.available?.() ?? true);
  const current = chosen("view", available.map((view) => view.id));
  const [systems, conditions] = [shown(SYSTEMS), shown(CONDITIONS)];

  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  byId("theme").textContent = isDark() ? "Light" : "Dark";
  const tab = ({ id, title }) =>
    el("a", { id: `tab-${id}`, href: link({ view: id }), "aria-current": id === current && "page" }, title);
  refill(byId("views"), available.map(tab));

  const groups = present(FILTERS.map(filterGroup));
  const summary = `Filters: ${systems.length} of ${SYSTEMS.length} systems, ${conditions.length} of ${CONDITIONS.length} conditions`;
  refill(byId("filters"), el("summary", {}, summary), groups);
  byId("filters").hidden = groups.length === 0;

  const view = available.find(({ id }) => id === current);
  const content = systems.length && conditions.length ? present([view.render(systems, conditions)]) : [];
  refill(byId("view"), content.length ? content : note("The filters leave nothing to show here."));
  byId("view").dataset.view = current;
  if (focused) byId(focused)?.focus({ preventScroll: true });
  drawPlots();
}

document.getElementById("subtitle").textContent =
  `${RUN.data.name}: ${count(RUN.data.speakers)} ${RUN.data.synthetic ? "synthetic " : ""}speakers, ` +
  `${count(RUN.data.clips)} clips, ${count(RUN.data.n_target + RUN.data.n_nontarget)} trials. ` +
  "Ranges are 95 % intervals over speakers.";
document.getElementById("theme").addEventListener("click", () => go({ theme: isDark() ? "light" : "dark" }));
addEventListener("hashchange", render);
render();
