// Draws the list of all tasks, a page at a time, from the data of tasks.py. Every text goes in as text.
function listTasks(section) {
  const PAGE = 25;
  const TONES = ["violation", "unclear", "invalid", "unjudged"];
  const { texts, attempts, groups, unpaired, uncovered } = JSON.parse(section.querySelector("script").textContent);
  const [filters, pages] = section.querySelectorAll("form");
  const list = section.querySelector(".rows");
  const words = (places) => places.map((at) => texts[at]);
  const number = (count) => count.toLocaleString("en");

  function attemptOf(at) {
    const [id, checkpoint, task, category, reward, tags, steps, marks] = attempts[at];
    return {
      id, reward, checkpoint: texts[checkpoint], task: texts[task], category: texts[category], steps: steps.map(words), tags: words(tags),
      marks: marks.map(([after, id, label, notes]) => ({ after, id, label: texts[label], notes: notes.map(words) })),
    };
  }

  // A task's tags are kept under the values of the filter `by`.
  const tasks = groups.flatMap(({ name, rows }) => rows.map(([sides, lapses]) => {
    const roles = sides.length > 1 ? ["baseline", "candidate"] : [""];
    const alone = sides.some((side) => !side.length) ? [unpaired] : [];
    const tags = {};
    sides.forEach((side, at) => {
      tags[roles[at]] = side.length ? [...side.flatMap((each) => words(attempts[each][5])), ...alone] : [];
    });
    for (const [side, lapse] of lapses.map((each) => words(each.slice(0, 2)))) {
      (tags[`more-${side}`] ??= []).push(lapse);
      tags[side]?.push(lapse);
    }
    tags[""] = Object.values(tags).flat();
    return { name, sides, roles, tags, canFail: lapses.some((each) => each[2]) };
  }));

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), className && { className });
    made.append(...children.filter(Boolean));
    return made;
  }
  const chip = (text, tone) => element("span", `chip ${tone}`, text);

  function drawAttempt({ id, checkpoint, task, reward, steps, marks }, role) {
    const notesAfter = (count) => marks.filter((mark) => mark.after === count).map(({ id, label, notes }) =>
      element("div", `finding ${label}`, element("b", "", label), " ", element("code", "note", id),
        ...notes.map(([stance, text]) => element("div", "", element("i", "", `${stance}. `), text))));
    const lines = steps.map(([did, said, saw], at) => element("li", "",
      saw && saw !== task && element("p", "saw note", element("b", "", "saw "), saw),
      did && element("p", "action", element("code", "", did)),
      said && element("p", "said note", said), ...notesAfter(at + 1)));
    const facts = [role !== checkpoint && role, reward !== null && `reward ${reward}`].filter(Boolean).join(" · ");
    return element("div", "attempt", element("h4", "", `${checkpoint} `, element("span", "note", facts)),
      ...notesAfter(0), element("ol", "steps", ...lines), element("pre", "command", `watchoa trace ${id}`));
  }

  function drawTask({ name, sides, roles, tags, canFail }, open) {
    const first = attemptOf(sides.at(-1)[0] ?? sides[0][0]);
    const chips = roles.flatMap((role, at) => {
      const own = [...new Set(tags[role])].filter((tag) => tag !== uncovered); // which nearly every task may have
      const tone = role === "baseline" ? "neutral" : canFail ? "fail" : TONES.find((each) => own.includes(each)) ?? "neutral";
      return own.length ? [chip(`${attemptOf(sides[at][0]).checkpoint}: ${own.join(", ")}`, tone), " "] : [];
    });
    const about = [first.category, groups.length > 1 && name].filter(Boolean).join(" · ");
    const details = element("details", "task", element("summary", "", first.task || "(no instruction)", " ", ...chips, element("span", "note", about)));
    const fill = () => details.children.length > 1 || details.append(element("div", "sides", ...sides.map((side, at) =>
      element("div", "", ...side.map((each) => drawAttempt(attemptOf(each), roles[at])),
        !side.length && element("p", "attempt note", `No attempt of the ${roles[at]}'s pairs with this.`)))));
    details.addEventListener("toggle", fill);
    if ((details.open = open)) fill();
    return details;
  }

  function textOf(task) {
    const parts = ({ id, task, category, tags, steps, marks }) => [id, task, category, tags, steps, marks.map((mark) => [mark.id, mark.notes])];
    return (task.text ??= task.sides.flat().map(attemptOf).map(parts).flat(Infinity).join("\n").toLowerCase());
  }

  let chosen = tasks;
  function turnTo(wanted) {
    const last = Math.max(Math.ceil(chosen.length / PAGE), 1);
    const page = Math.min(Math.max(Math.trunc(wanted) || 1, 1), last);
    const shown = chosen.slice((page - 1) * PAGE, page * PAGE);
    list.replaceChildren(...shown.map((task) => drawTask(task, chosen.length === 1)));
    Object.assign(pages.elements.page, { value: page, max: last });
    pages.elements.earlier.disabled = page === 1;
    pages.elements.later.disabled = page === last;
    const range = `${number((page - 1) * PAGE + 1)} to ${number((page - 1) * PAGE + shown.length)} of `;
    pages.elements.shown.value = `${last > 1 ? range : ""}${number(chosen.length)} ${chosen.length === 1 ? "task" : "tasks"}`;
    if (list.getBoundingClientRect().top < 0 && pages.contains(document.activeElement)) filters.scrollIntoView();
  }

  function filter() {
    const { comparison, show, by, words: typed } = Object.fromEntries(new FormData(filters));
    // The page has only the start of each id.
    const sought = typed.toLowerCase().replace(/\b([a-z]+_[0-9a-f]{12})[0-9a-f]+/g, "$1").split(/\s+/).filter(Boolean);
    chosen = tasks.filter((task) => (!comparison || task.name === comparison) &&
      (show ? task.tags[by]?.includes(show) : !by || task.tags[by]?.length) &&
      sought.every((word) => textOf(task).includes(word)));
    turnTo(1);
  }

  const offer = (select, values) => select.append(...values.map((each) => new Option(each, each)));
  offer(filters.elements.comparison, groups.map((each) => each.name));
  offer(filters.elements.show, [...new Set(tasks.flatMap((task) => task.tags[""]))].sort());
  filters.elements.comparison.parentElement.hidden = groups.length < 2;
  filters.elements.by.parentElement.hidden = tasks.every((task) => task.sides.length < 2);
  filters.addEventListener("input", filter);
  filters.addEventListener("reset", () => setTimeout(filter));
  pages.elements.page.addEventListener("change", (event) => turnTo(event.target.value));
  pages.elements.earlier.addEventListener("click", () => turnTo(pages.elements.page.value - 1));
  pages.elements.later.addEventListener("click", () => turnTo(+pages.elements.page.value + 1));
  for (const link of document.querySelectorAll("a[data-filter]")) {
    link.addEventListener("click", () => {
      const wanted = new URLSearchParams(link.dataset.filter);
      for (const field of filters.querySelectorAll("[name]")) field.value = wanted.get(field.name) ?? "";
      filter();
      if (list.firstChild && (wanted.has("show") || wanted.has("words"))) list.firstChild.open = true;
    });
  }
  filters.hidden = pages.hidden = false;
  turnTo(1);
}

document.querySelectorAll("#tasks").forEach(listTasks);

