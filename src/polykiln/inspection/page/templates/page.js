"use strict";

// Thousands of rows are slow to lay out, so they appear this many at a time.
const ROWS_AT_ONCE = 250;

function startIndex(table) {
  const body = table.tBodies[0], rows = [...body.rows], headers = [...table.tHead.rows[0].cells];
  const [filter, more, shown] = ["filter", "more", "shown"].map((id) => document.getElementById(id));
  let most = ROWS_AT_ONCE;

  function show() {
    const wanted = filter.value.trim().toLowerCase();
    const words = (row) => `${row.cells[0].textContent} ${row.lastElementChild.textContent}`.toLowerCase();
    const matches = rows.filter((row) => words(row).includes(wanted));
    body.replaceChildren(...matches.slice(0, most));
    more.hidden = matches.length <= most;
    shown.value = `Showing ${body.rows.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
  }

  function sortBy(header) {
    const column = header.cellIndex, before = header.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : column === 0;
    const value = (cell) => parseFloat(cell.dataset.value ?? cell.textContent.replaceAll(",", ""));
    const order = column ? (a, b) => value(a) - value(b) : (a, b) => a.textContent.localeCompare(b.textContent);
    rows.sort((a, b) => order(a.cells[column], b.cells[column]) * (ascending ? 1 : -1));
    for (const each of headers) each.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    show();
  }

  for (const header of headers) header.addEventListener("click", () => sortBy(header));
  filter.addEventListener("input", show);
  more.addEventListener("click", () => { most *= 2; show(); });
  show();
}

// An element that lists modes, views or levels is shown only while one of each is chosen.
function startViewer(viewer) {
  const form = viewer.querySelector("form"), stage = viewer.querySelector(".stage"), wipe = stage.querySelector("input");
  const switched = viewer.querySelectorAll("[data-mode], [data-view], [data-level]");

  function show() {
    const chosen = [...new FormData(form)];
    for (const element of switched) {
      element.hidden = chosen.some(([name, value]) => element.dataset[name]?.split(" ").includes(value) === false);
    }
  }

  const move = () => stage.style.setProperty("--wipe", `${wipe.value}%`);
  form.addEventListener("change", show);
  form.addEventListener("submit", (event) => event.preventDefault());
  wipe.addEventListener("input", move);
  // On a touch screen a slider moves only by its thumb, which here cannot be seen.
  wipe.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse") return;
    wipe.value = (100 * event.offsetX) / wipe.clientWidth;
    move();
  });
  show();
}

function startGallery(section) {
  const dialog = section.querySelector("dialog");
  dialog.addEventListener("click", () => dialog.close());
  for (const button of section.querySelectorAll(".zoom")) {
    button.addEventListener("click", () => {
      dialog.querySelector("img").replaceWith(button.firstElementChild.cloneNode());
      dialog.showModal();
    });
  }
}

document.querySelectorAll(".viewer").forEach(startViewer);
document.querySelectorAll("#maps").forEach(startGallery);
document.querySelectorAll("#assets").forEach(startIndex);
