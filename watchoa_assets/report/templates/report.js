// Filters and unfolds the examples. They read whole without it.
for (const form of document.querySelectorAll("section:has(.example) form.filters")) {
  const examples = [...form.closest("section").querySelectorAll(".example")];
  const texts = new Map();
  const textOf = (example) => texts.get(example) ?? texts.set(example, example.textContent.toLowerCase()).get(example);

  function filter() {
    const chosen = [...form.querySelectorAll("select")].filter((select) => select.value);
    const words = form.elements.words.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const example of examples) {
      example.hidden = !(
        chosen.every((select) => example.dataset[select.name] === select.value) &&
        words.every((word) => textOf(example).includes(word))
      );
    }
    const shown = examples.filter((example) => !example.hidden).length;
    form.elements.shown.value = `${shown} of ${examples.length} shown`;
  }

  form.addEventListener("input", filter);
  form.addEventListener("reset", () => examples.forEach((example) => (example.hidden = false)) || setTimeout(filter));
  form.elements.unfold.addEventListener("click", () => {
    const shown = examples.filter((example) => !example.hidden);
    const open = shown.some((example) => !example.open);
    for (const example of shown) example.open = open;
  });
  form.hidden = false;
  filter();
}

addEventListener("submit", (event) => event.preventDefault());

// A link to an example opens it, whatever was filtered out.
function reveal(anchor) {
  const target = document.getElementById(anchor.slice(1));
  if (!target?.matches(".example")) return;
  if (target.hidden) target.closest("section").querySelector("form").reset();
  target.open = true;
}
addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
reveal(location.hash);

// A table that is wider than the page says so, and the keyboard can scroll it.
const widths = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    if (target.toggleAttribute("data-wide", target.scrollWidth > target.clientWidth + 1)) target.tabIndex = 0;
  }
});
for (const each of document.querySelectorAll(".scroll")) widths.observe(each, { box: "border-box" });

// Paper cannot be clicked, so an open example is printed with its lineage.
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll(".example[open] .lineage:not([open]), details.more:not([open])")];
  for (const details of unfolded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of unfolded) details.open = false;
});
