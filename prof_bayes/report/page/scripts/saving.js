// Plots and points as files.

const PNG_SCALE = 3;

function download(name, blob) {
  const address = URL.createObjectURL(blob);
  element("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

const fileStem = (path) => path.replace(/[^\w.+-]+/g, "_").replace(/^[_.]+/, "") || "plot";
const svgText = (svg) => new XMLSerializer().serializeToString(svg);

function saveSvg(svg) {
  download(`${fileStem(svg.ariaLabel)}.svg`, new Blob([svgText(svg)], { type: "image/svg+xml" }));
}

async function savePng(svg) {
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(svgText(svg))}` });
  await image.decode();
  const canvas = element("canvas", { width: PNG_SCALE * image.naturalWidth, height: PNG_SCALE * image.naturalHeight });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download(`${fileStem(svg.ariaLabel)}.png`, blob));
}

function savePoint(point) {
  download("params.dat", new Blob(DATA.sliders.map((slider, index) => `${slider.name} ${point[index]}\n`)));
}
