// Elements and labels. Users' text enters the page only as text nodes, or through Temml, which trusts none of it.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Mathematics stands between dollars. What Temml cannot read is shown as it was typed.
function typeset(text) {
  const parts = text.split(/(?<!\\)\$/).map((part, index) => {
    if (index % 2 === 0) return part.replaceAll("\\$", "$");
    const holder = element("span");
    try {
      temml.render(part, holder, { throwOnError: true, trust: false });
      return holder;
    } catch {
      return part;
    }
  });
  return element("span", {}, ...parts);
}

const shortNumber = (value, digits = 5) => (Number.isFinite(value) ? String(Number(value.toPrecision(digits))) : "");

for (const label of document.querySelectorAll(".tex")) {
  label.dataset.tex = label.textContent;
  if (label.textContent.includes("$")) label.replaceChildren(typeset(label.textContent));
}
