// The live view, the door's state kept fresh, and forms that keep what was typed when they are refused.
const SPECTRA = { visible: "Colour", nir: "Infrared", thermal: "Thermal" };
const SILENT = "The door does not answer.";

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

async function ask(url, options) {
  const answer = await fetch(url, { ...options, headers: { "X-Console": "1" } });
  if (answer.status === 204) {
    location.assign(answer.headers.get("Location"));
    await new Promise(() => {});
  }
  return answer;
}

function notice(text, tone = "") {
  return Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent: text });
}

// One request at a time, and none for what is out of sight.
async function repeat(element, gap, step, failed) {
  for (;;) {
    if (!document.hidden && element.offsetParent) {
      await step().catch((error) => {
        failed(error instanceof TypeError ? SILENT : error.message);
        return pause(2000);
      });
    }
    await pause(gap);
  }
}

async function news(url) {
  const answer = await ask(url, { signal: AbortSignal.timeout(20000) });
  if (!answer.ok) throw new Error(new DOMParser().parseFromString(await answer.text(), "text/html").body.textContent);
  return answer;
}

async function figure(view, usable) {
  const [frame, canvas, caption] = ["figure", "canvas", "figcaption"].map((tag) => document.createElement(tag));
  caption.textContent = SPECTRA[view.spectrum] + (view.jpeg ? "" : ": no picture");
  frame.append(canvas, caption);
  if (view.jpeg) {
    const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(view.jpeg), (c) => c.charCodeAt(0))]));
    [canvas.width, canvas.height] = [picture.width, picture.height];
    const pen = canvas.getContext("2d");
    pen.drawImage(picture, 0, 0);
    pen.strokeStyle = usable ? "#2fe06f" : "#ffab1a";
    pen.lineWidth = picture.width / 160;
    if (view.box) pen.strokeRect(...view.box);
    picture.close();
  }
  return frame;
}

for (const live of document.querySelectorAll("[data-live]")) {
  const show = (figures, hint) => {
    live.querySelector(".views").replaceChildren(...figures);
    live.querySelector(".hint").textContent = hint;
  };
  repeat(live, 30, async () => {
    const now = await (await news(live.dataset.live)).json();
    show(await Promise.all(now.views.map((view) => figure(view, now.usable))), now.hint);
  }, (cause) => show([], cause));
}

for (const part of document.querySelectorAll("[data-refresh]")) {
  let shown;
  repeat(part, 1000, async () => {
    const fresh = await (await news(location.pathname)).text();
    if (fresh !== shown && !part.matches(":active")) part.innerHTML = shown = fresh;
  }, (cause) => {
    shown = null;
    part.replaceChildren(notice(cause, "bad"));
  });
}

for (const form of document.querySelectorAll("form[data-busy]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = new FormData(form, event.submitter);
    const output = form.querySelector("output");
    const most = Number(document.body.dataset.maxUpload);
    if ([...body.values()].reduce((bytes, value) => bytes + (value.size ?? 0), 0) > most) {
      output.replaceChildren(notice(`An upload holds up to ${most >> 20} MB.`, "bad"));
      return;
    }
    const disable = (on) => form.querySelectorAll("button").forEach((button) => (button.disabled = on));
    disable(true);
    output.replaceChildren(notice(form.dataset.busy));
    try {
      output.innerHTML = await (await ask(form.action, { method: "POST", body })).text();
    } catch {
      output.replaceChildren(notice(SILENT, "bad"));
    }
    disable(false);
  });
}
