// A project's task list, as a board.

/** @import { Step, Task, View } from "./types.js" */
import { api } from "./api.js";
import { button, fill, form, h, messageOf, redraw } from "./dom.js";
import { fleet, mayWrite } from "./fleet.js";

const COLUMNS = ["Ready", "In progress", "To check", "Blocked", "Closed"];

/** @type {(task: Task, steps: Step[]) => string} */
function columnOf(task, steps) {
  if (["done", "cancelled"].includes(task.state)) return "Closed";
  if (task.blocked) return "Blocked";
  if (steps.some((step) => step.gate)) return "To check";
  return task.owner && task.ownerLiveness !== "exited" ? "In progress" : "Ready";
}

/** @type {(task: Task, steps: Step[], act: (fields: object) => Promise<unknown>) => HTMLElement} */
function card(task, steps, act) {
  const { id, owner } = task;
  /** @param {Step} step */
  const take = ({ gate, to }) =>
    button(gate ? `Approve: ${to}` : `Move to ${to}`, async () => {
      if (gate && !task.satisfiedGates.includes(gate)) await act({ action: "approve", id, text: gate });
      await act({ action: "transition", id, text: to });
    });
  const isClosed = columnOf(task, steps) === "Closed";
  const actions =
    task.kind === "question" ? [] : steps.filter((step) => !(step.gate && task.check)).map(take);
  actions.push(
    button(isClosed ? "Reopen" : "Cancel", () => act({ action: isClosed ? "reopen" : "cancel", id })),
  );
  const facts = [
    task.kind !== "code" && task.kind,
    task.state !== "doing" && task.state,
    task.blocked && task.blockedBy.length > 0 && `after ${task.blockedBy.join(", ")}`,
  ];
  const who = owner && (task.ownerLiveness === "exited" && !isClosed ? `${owner} (ended)` : owner);
  return h(
    "details",
    { class: "task" },
    h(
      "summary",
      {},
      h("small", {}, [id, ...facts].filter(Boolean).join(" · ")),
      h("b", {}, task.summary),
      h(
        "span",
        { class: "tags" },
        who && h("span", { class: "tag owner" }, who),
        task.tags.map((tag) => h("span", { class: "tag" }, tag)),
      ),
    ),
    task.description !== "" && h("p", {}, task.description),
    task.check && h("code", {}, task.check),
    mayWrite() && h("div", { class: "actions" }, actions),
  );
}

/** @returns {View} */
export function board() {
  const [picker, columns] = [h("select", { "aria-label": "Project" }), h("div", { class: "board" })];
  const projects = () =>
    [...fleet.machines.values()]
      .filter((it) => it.online)
      .flatMap((machine) =>
        machine.projects.map((project) => ({ machine, project, id: `${machine.id} ${project.root}` })),
      );
  const present = () =>
    projects().find((it) => it.id === localStorage.getItem("project")) ??
    projects().find((it) => it.project.revision) ??
    projects().at(0);
  /** @param {object} fields */
  const act = (fields, of = present()) =>
    api(`machines/${of?.machine.id}/task`, { root: of?.project.root, ...fields });
  const adder = form(
    { class: "inline" },
    ({ text }, element) => act({ action: "new", text }).then(() => element.reset()),
    h("input", { name: "text", required: true, placeholder: "A new task", "aria-label": "A new task" }),
    h("button", {}, "Add"),
  );
  const element = h(
    "main",
    { class: "wall" },
    h("div", { class: "toolbar" }, h("h2", {}, "Tasks"), picker, adder),
    columns,
  );
  let shown = "";

  async function update() {
    const chosen = present();
    [adder.hidden, picker.hidden] = [!chosen || !mayWrite(), !chosen];
    redraw(picker, [projects().map((it) => it.id), chosen?.id], () =>
      projects().map(({ id, machine, project }) =>
        h(
          "option",
          { value: id, selected: id === chosen?.id },
          fleet.machines.size > 1 ? `${machine.name}: ${project.root}` : project.root,
        ),
      ),
    );
    const ended = [...fleet.agents.values()].filter((it) => it.state === "exited").length;
    const wanted = `${chosen?.id} ${chosen?.project.revision} ${fleet.snapshots} ${ended}`;
    if (wanted === shown) return;
    shown = wanted;
    try {
      if (!chosen) throw new Error("No project yet. One shows up when an agent works in it.");
      /** @type {{tasks: Task[], steps: Step[]}} */
      const { tasks, steps } = await api(
        `machines/${chosen.machine.id}/tasks?root=${encodeURIComponent(chosen.project.root)}`,
      );
      /** @param {Task} task */
      const next = (task) => steps.filter((step) => step.kind === task.kind && step.from === task.state);
      const groups = Map.groupBy(tasks, (task) => columnOf(task, next(task)));
      if (shown === wanted)
        fill(
          columns,
          COLUMNS.map((name) =>
            h(
              "section",
              { "aria-label": name },
              h("h3", {}, name, h("span", { class: "count" }, groups.get(name)?.length ?? 0)),
              groups.get(name)?.map((task) => card(task, next(task), (fields) => act(fields, chosen))),
            ),
          ),
        );
    } catch (error) {
      if (shown === wanted) fill(columns, h("p", { class: "empty" }, messageOf(error)));
    }
  }
  picker.addEventListener("change", () => {
    localStorage.setItem("project", picker.value);
    update();
  });
  return { element, update };
}
