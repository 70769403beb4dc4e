// Drawing a pen's outline on the live picture, and the lines for barn.yaml.
const corners = [];

function drawOutline() {
  const canvas = $("#outline"), pen = $("#pen").selectedOptions[0], context = cleared(canvas);
  Object.assign(context, { strokeStyle: "#ffd60a", fillStyle: "#ffd60a33", lineWidth: 3 });
  for (const [x, y] of corners) {
    context.lineTo(x * canvas.width, y * canvas.height);
    context.strokeRect(x * canvas.width - 3, y * canvas.height - 3, 6, 6);
  }
  context.closePath();
  context.fill();
  context.stroke();
  const points = corners.map(([x, y]) => `[${x.toFixed(3)}, ${y.toFixed(3)}]`).join(", ");
  $("#lines").textContent = corners.length < 3 ? "# Tap at least three corners." : [
    "# Give the pen this polygon in barn.yaml, then restart the barn.",
    "rooms:", `  ${pen.dataset.room}:`, "    pens:", `      ${pen.value}:`,
    `        camera: ${pen.dataset.sees}`, `        polygon: [${points}]`,
  ].join("\n");
}

function choosePen() {
  corners.length = 0;
  $("[data-camera]").dataset.camera = $("#pen").selectedOptions[0].dataset.sees;
  drawOutline();
}

if ($("#outline")) {
  $("#outline").addEventListener("click", (event) => {
    if (!$("[data-camera]").hidden) corners.push(placeOf(event));
    drawOutline();
  });
  $("#back").addEventListener("click", () => {
    corners.pop();
    drawOutline();
  });
  $("#pen").addEventListener("change", choosePen);
  new ResizeObserver(drawOutline).observe($("#outline"));
  choosePen();
}
