// Lets a long table be searched and sorted. Every row is in the page already, so it reads the same without this.

function addSearch(region, rows) {
  const texts = new Map(rows.map((row) => [row, row.cells[0].textContent.toLowerCase()]));
  const box = element("input", { type: "search", placeholder: "Search", ariaLabel: `Search: ${region.ariaLabel}` });
  const status = element("span", { className: "aside", role: "status" });
  const filter = () => {
    const wanted = box.value.trim().toLowerCase();
    for (const row of rows) row.hidden = !texts.get(row).includes(wanted);
    const shown = rows.filter((row) => !row.hidden).length;
    status.textContent = `${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")} shown`;
  };
  box.addEventListener("input", filter);
  region.before(element("p", { className: "search" }, box, status));
  filter();
}

function addSorting(table, rows) {
  const headings = [...table.tHead.querySelectorAll("th")];
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  headings.forEach((heading, place) => {
    const compare = (one, other) => {
      const [first, second] = [one.cells[place], other.cells[place]];
      if (first.dataset.value) return first.dataset.value - second.dataset.value;
      return byText(first.textContent, second.textContent);
    };
    const button = element("button", { type: "button" }, heading.textContent);
    button.addEventListener("click", () => {
      const ascending = heading.ariaSort !== "ascending";
      for (const each of headings) each.ariaSort = null;
      heading.ariaSort = ascending ? "ascending" : "descending";
      rows.sort((one, other) => (ascending ? compare(one, other) : compare(other, one)));
      const body = table.tBodies[0];
      body.replaceChildren();
      for (const row of rows) body.append(row);
    });
    heading.replaceChildren(button, element("span", { className: "printed" }, heading.textContent));
  });
}

for (const region of document.querySelectorAll(".table.long")) {
  const table = region.querySelector("table");
  const rows = [...table.tBodies[0].rows];
  addSearch(region, rows);
  addSorting(table, rows);
}
