// Back and Forward return to the scroll position and the focus that the reader left.

const places = new Map();
let focused = "";

/** The name of the present entry of the browser's history, which is given on the first visit. */
function entryName() {
  if (!history.state) history.replaceState({ entry: Math.random() }, "");
  return history.state.entry;
}

/** Call `render` now and whenever the fragment changes. It returns the name of the view it drew. */
export function followFragment(render) {
  history.scrollRestoration = "manual";
  let entry = entryName();
  let view = render();
  // Following a link takes the focus away before the page hears of the new fragment.
  addEventListener("focusin", (event) => {
    focused = event.target.id;
  });
  addEventListener("hashchange", () => {
    const left = { view, focused, top: scrollY };
    places.set(entry, left);
    entry = entryName();
    view = render();
    const place = places.get(entry) ?? (view === left.view ? left : { focused: `tab-${view}`, top: 0 });
    document.getElementById(place.focused)?.focus();
    scrollTo(0, place.top);
  });
}
