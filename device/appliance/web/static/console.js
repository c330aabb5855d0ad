// The live view, parts that are kept fresh, and forms that keep what was typed when they are refused.
const SPECTRA = { visible: "Colour", nir: "Infrared", thermal: "Thermal" };
const TONES = { good: "#2fe06f", warn: "#ffab1a", bad: "#ff4538" };
const SILENT = "The door does not answer.";
const CARD_SECONDS = 30;

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const parsed = (html) => new DOMParser().parseFromString(html, "text/html").body;
const causeOf = (error) => (error instanceof TypeError || error instanceof DOMException ? SILENT : error.message);

async function ask(url, options) {
  const answer = await fetch(url, { ...options, headers: { "X-Console": "1" } });
  if (answer.status === 204) {
    location.assign(answer.headers.get("Location"));
    await new Promise(() => {});
  }
  return answer;
}

async function news(url) {
  const answer = await ask(url, { signal: AbortSignal.timeout(20000) });
  if (!answer.ok) throw new Error(parsed(await answer.text()).textContent);
  return answer;
}

function notice(text, tone = "") {
  return Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent: text, role: "status" });
}

// One request at a time, and none for what is out of sight.
async function repeat(element, gap, step, failed) {
  for (;;) {
    if (!document.hidden && element.offsetParent) {
      await step().catch((error) => {
        failed(causeOf(error));
        return pause(2000);
      });
    }
    await pause(gap);
  }
}

// The live view.

async function figure(view, tone) {
  const [frame, canvas, caption] = ["figure", "canvas", "figcaption"].map((tag) => document.createElement(tag));
  caption.textContent = SPECTRA[view.spectrum] + (view.jpeg ? "" : ": no picture");
  frame.append(canvas, caption);
  if (view.jpeg) {
    const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(view.jpeg), (c) => c.charCodeAt(0))]));
    [canvas.width, canvas.height] = [picture.width, picture.height];
    const pen = canvas.getContext("2d");
    pen.drawImage(picture, 0, 0);
    pen.strokeStyle = TONES[tone];
    pen.lineWidth = picture.width / 160;
    if (view.box) pen.strokeRect(...view.box);
    picture.close();
  }
  return frame;
}

for (const live of document.querySelectorAll("[data-live]")) {
  const show = (figures, text, tone) => {
    const hint = live.querySelector(".hint");
    live.querySelector(".views").replaceChildren(...figures);
    live.dataset.tone = tone;
    if (hint.textContent !== text) hint.textContent = text;
  };
  repeat(live, 200, async () => {
    const now = await (await news(live.dataset.live)).json();
    show(await Promise.all(now.views.map((view) => figure(view, now.tone))), now.hint, now.tone);
  }, (cause) => show([], cause, "warn"));
}

// Parts that are kept fresh. Only children that have changed are replaced, so that focus and open questions stay.

const sources = new WeakMap();

function patch(part, children) {
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  const wanted = children.map((child) => {
    sources.set(child, child.outerHTML);
    return [...part.children].find((old) => sources.get(old) === child.outerHTML) ?? child;
  });
  [...part.children].filter((old) => !wanted.includes(old)).forEach((old) => old.remove());
  wanted.forEach((child, place) => part.children[place] === child || part.insertBefore(child, part.children[place] ?? null));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// An answer is either the part's children, or the part itself with the address of its next news.
function refresh(part, body) {
  const whole = body.firstElementChild?.matches("[data-refresh]") && body.firstElementChild;
  if (whole) part.dataset.refresh = whole.dataset.refresh;
  patch(part, [...(whole || body).children]);
}

for (const part of document.querySelectorAll("[data-refresh]")) {
  for (const child of part.children) sources.set(child, child.outerHTML);
  repeat(part, part.id === "sitting" ? 300 : 1000, async () => {
    const url = part.dataset.refresh;
    if (!url) return;
    const fresh = parsed(await (await news(url)).text());
    if (url === part.dataset.refresh && !part.matches(":active")) refresh(part, fresh);
  }, (cause) => part.dataset.refresh && patch(part, [notice(cause, "bad refusal")]));
}

// Forms.

// Puts a refusal beside the field that it is about, or else in the form's output.
function place(form, refusal) {
  const about = refusal.dataset.about;
  const field = about && [...form.elements].find((each) => each.offsetParent && [each.name, each.dataset.field].includes(about));
  if (field) {
    (field.closest(".field") ?? field.closest("label")).after(refusal);
    field.setAttribute("aria-invalid", "true");
    field.setAttribute("aria-describedby", (refusal.id = "refusal"));
    field.focus();
  } else {
    form.querySelector("output").replaceChildren(refusal);
  }
  refusal.scrollIntoView({ block: "nearest" });
}

function refuse(form, text, field) {
  const refusal = notice(text, "bad refusal");
  refusal.dataset.about = field?.name ?? "";
  place(form, refusal);
}

function clearRefusals(form) {
  document.querySelectorAll("#refusal").forEach((each) => each.remove());
  document.querySelectorAll("[aria-invalid]").forEach((each) => each.removeAttribute("aria-invalid"));
  form.querySelector("output").replaceChildren();
}

// A browser cannot send a file that has been saved anew since it was chosen.
async function filesAreFit(form) {
  const most = Number(document.body.dataset.maxUpload);
  let bytes = 0;
  for (const field of form.querySelectorAll("[type=file]")) {
    if (!field.offsetParent) field.value = "";
    for (const file of field.files) {
      if (!(await file.slice(0, 1).arrayBuffer().catch(() => null))) {
        field.value = "";
        return refuse(form, `${file.name} has changed since you chose it. Choose the file again.`, field);
      }
      if ((bytes += file.size) > most) return refuse(form, `An upload holds up to ${most >> 20} MB. Choose fewer files.`, field);
    }
  }
  return true;
}

async function save(form, answer, name) {
  const file = await answer.blob();
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  form.reset();
  const done = `${name} is complete, at ${(file.size / 2 ** 20).toFixed(1)} MB. It is among this browser's downloads.`;
  form.querySelector("output").replaceChildren(notice(done, "good"));
}

// An answer is a file, a whole page, a part of this page, a refusal, or something for the form's output.
async function show(form, answer) {
  const file = answer.headers.get("Content-Disposition")?.match(/filename="(.*)"/);
  if (file) return save(form, answer, file[1]);
  const body = parsed(await answer.text());
  const [page, first] = [body.querySelector("main"), body.firstElementChild];
  form.querySelector("output").replaceChildren();
  if (page) {
    const secrets = [...form.querySelectorAll("[type=password]")];
    document.querySelector("main").replaceWith(page);
    scrollTo(0, 0);
    for (const secret of secrets) page.querySelector(`[name="${secret.name}"]`)?.replaceWith(secret);
    page.querySelectorAll("form .refusal").forEach((refusal) => place(refusal.closest("form"), refusal));
  } else if (first?.matches("[data-refresh]")) {
    const part = document.getElementById(first.id);
    refresh(part, body);
    part.firstElementChild.scrollIntoView({ block: "center" });
  } else if (first?.matches(".refusal")) {
    place(form, first);
  } else {
    form.querySelector("output").replaceChildren(...body.childNodes);
  }
}

const sending = new WeakSet();

document.addEventListener("submit", async (event) => {
  const [form, button] = [event.target, event.submitter];
  if (!("busy" in form.dataset)) return;
  event.preventDefault();
  if (button && !button.offsetParent) return; // Enter presses the first button, even if that is hidden.
  // A lockdown or a suspension is never held back by another button of its form.
  const pressed = button?.matches(".danger") ? button : form;
  if (sending.has(pressed)) return;
  sending.add(pressed);
  form.ariaBusy = "true";
  clearRefusals(form);
  try {
    if (await filesAreFit(form)) {
      if (form.dataset.busy) form.querySelector("output").replaceChildren(notice(form.dataset.busy));
      const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
      await show(form, await ask(url, { method: "POST", body: new FormData(form, button) }));
    }
  } catch {
    refuse(form, `${SILENT} This may not have happened.`);
  }
  form.ariaBusy = "false";
  sending.delete(pressed);
});

async function readCard(button) {
  const field = button.form.elements.card;
  const latest = async () => (await (await news(button.dataset.readCard)).json())[0];
  const [label, end] = [button.textContent, Date.now() + 1000 * CARD_SECONDS];
  clearRefusals(button.form);
  button.disabled = true;
  try {
    const before = await latest();
    button.textContent = "Present it now…";
    let card = before;
    while (!card || card.time <= before?.time) {
      if (Date.now() > end) throw new Error("No new card was presented. One that somebody holds already is not read.");
      await pause(400);
      card = await latest();
    }
    field.value = card.number;
    field.focus();
  } catch (error) {
    refuse(button.form, causeOf(error), field);
  }
  Object.assign(button, { disabled: false, textContent: label });
}

document.addEventListener("click", (event) => {
  const { target } = event;
  // The second half of a double click is no press, whatever has come to lie under it.
  if (event.detail > 1 && target.closest("button, summary")) return event.preventDefault();
  if (target.matches("[data-read-card]")) readCard(target);
  if (target.matches("[data-print]")) print();
});

document.querySelector("#door-choice")?.addEventListener("change", (event) => event.target.form.submit());

addEventListener("pagehide", () => {
  for (const button of document.querySelectorAll("[data-on-leaving]")) {
    navigator.sendBeacon(button.formAction, new URLSearchParams({ token: button.form.elements.token.value }));
  }
});

// Going back must not show a pass's PIN again, or a form that still waits for its answer.
addEventListener("pageshow", (event) => event.persisted && location.reload());
