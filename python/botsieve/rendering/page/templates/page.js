"use strict";
// Sorts and filters each table. Only visible rows are in the DOM, and cells are set as text, never HTML.
const collator = new Intl.Collator("en", { numeric: true });
const compareCells = (a, b) => (typeof a === "number" ? a - b : collator.compare(a ?? "", b ?? ""));

for (const container of document.querySelectorAll(".table")) {
  const findElement = (selector) => container.querySelector(selector);
  const rows = JSON.parse(findElement("script").textContent);
  const headings = [...container.querySelectorAll("th")];
  const filter = findElement("input");
  let limit = Number(container.dataset.initialRows);

  const createRow = (row) => {
    const rowElement = document.createElement("tr");
    row.forEach((cell, columnIndex) => {
      const { className } = headings[columnIndex];
      const textContent = className.includes("decimal") ? cell.toFixed(1) : cell;
      Object.assign(rowElement.insertCell(), { className, textContent });
    });
    return rowElement;
  };
  const renderRows = () => {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = rows.filter((row) => words.every((word) => row.join(" ").toLowerCase().includes(word)));
    const visible = matching.slice(0, limit);
    findElement("tbody").replaceChildren(...visible.map(createRow));
    findElement("[role=status]").textContent = visible.length === rows.length ? "" :
      `${visible.length.toLocaleString("en")} of ${matching.length.toLocaleString("en")} ${words.length ? "matching " : ""}rows`;
    findElement(".show-more").hidden = visible.length === matching.length;
  };

  headings.forEach((heading, columnIndex) => heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    rows.sort((a, b) => sign * compareCells(a[columnIndex], b[columnIndex]));
    renderRows();
  }));
  filter.addEventListener("input", renderRows);
  findElement(".show-more").addEventListener("click", () => {
    limit *= 5;
    renderRows();
  });
  filter.hidden = false;
  renderRows();
}
