// Shows the frames that the server sends, and sends back input as the events that canvas.py takes.

const REPLACED = 4000; // the close code when another tab has taken over
const RETRY_MS = 1000;
const LETTERS = 1000; // in one message, which keeps it under the server's limit
const BUTTONS = { 1: 1, 2: 2, 3: 4 }; // left, right and middle, with their bits in event.buttons

const [view, keyboard, notice, words, resume] = ["view", "keyboard", "notice", "words", "resume"].map((id) =>
  document.getElementById(id),
);
let socket;

function send(event) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(event));
}

function say(text, offer = false) {
  words.textContent = text;
  notice.hidden = !text;
  resume.hidden = !offer;
}

// Frames

function connect() {
  const own = new WebSocket(`ws://${location.host}/socket${location.search}`);
  let shown = Promise.resolve();
  socket = own;
  own.onopen = () => {
    resize();
    keyboard.focus();
  };
  own.onmessage = ({ data }) => {
    if (typeof data === "string") {
      ({ title: document.title, cursor: view.style.cursor } = JSON.parse(data));
    } else {
      shown = shown.then(() => show(own, data)).catch(console.error);
    }
  };
  own.onclose = ({ code }) => {
    if (code === REPLACED) return say("The viewer is open in another tab.", true);
    say("The viewer does not answer; trying again. If it was restarted, open the new address that it printed.");
    setTimeout(connect, RETRY_MS);
  };
}

async function show(own, blob) {
  try {
    const bitmap = await createImageBitmap(blob);
    [view.width, view.height] = [bitmap.width, bitmap.height];
    view.getContext("2d").drawImage(bitmap, 0, 0);
    bitmap.close();
    if (own.readyState === WebSocket.OPEN) say("");
  } finally {
    if (own.readyState === WebSocket.OPEN) own.send("shown");
  }
}

resume.onclick = () => {
  say("Connecting…");
  connect();
};

// Size

function resize() {
  send({ type: "resize", width: innerWidth, height: innerHeight, ratio: devicePixelRatio });
}

function watchRatio() {
  // A move to another screen changes the ratio and not the size.
  matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", watchRatio, { once: true });
  resize();
}

addEventListener("resize", resize);

// Pointer

const modifiers = (event) => ["Alt", "Control", "Meta", "Shift"].filter((name) => event.getModifierState(name));
const place = (event) => ({ x: event.clientX, y: event.clientY, modifiers: modifiers(event) });
let buttons = 0;

function point(event) {
  if (!event.isPrimary) return;
  send({ type: "pointer_move", ...place(event) });
  // A second button raises no pointerdown of its own, so presses are found by comparing.
  for (const [button, bit] of Object.entries(BUTTONS)) {
    if ((event.buttons ^ buttons) & bit) {
      send({ type: event.buttons & bit ? "pointer_down" : "pointer_up", button: Number(button), ...place(event) });
    }
  }
  buttons = event.buttons;
}

view.onpointermove = view.onpointerup = view.onpointercancel = point;
view.onpointerdown = (event) => {
  view.setPointerCapture(event.pointerId);
  keyboard.focus();
  point(event);
};
view.onpointerleave = (event) => event.pointerType === "mouse" && send({ type: "pointer_leave" });
view.onmousedown = view.oncontextmenu = (event) => event.preventDefault();
view.ondblclick = (event) => send({ type: "double_click", button: 1, ...place(event) });
view.onwheel = (event) => {
  const pixels = [1, 33, innerHeight][event.deltaMode]; // in a pixel, a line and a page
  send({ type: "wheel", dx: event.deltaX * pixels, dy: event.deltaY * pixels, ...place(event) });
  event.preventDefault();
};

// Keys and text. Text comes from a hidden field, so that dead keys, input methods and pasting work.

const pressed = new Map(); // by place on the keyboard, since Shift may change a key's name while it is down

keyboard.onkeydown = (event) => {
  const command = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const forBrowser = command ? /^[-+=0lrtvw]$/i : /^(F5|F11|F12|Dead|Process|Unidentified)$/;
  if (event.isComposing || forBrowser.test(event.key)) return;
  if (command || /^\w{2,}$/.test(event.key)) event.preventDefault();
  if (event.repeat) return;
  pressed.set(event.code, event.key);
  send({ type: "key_down", key: event.key, modifiers: modifiers(event) });
};

keyboard.onkeyup = (event) => {
  // macOS reports no release of the keys that were pressed along with Command.
  for (const [code, key] of pressed) {
    if (code !== event.code && event.key !== "Meta") continue;
    send({ type: "key_up", key, modifiers: modifiers(event) });
    pressed.delete(code);
  }
};

function type(event) {
  if (event.isComposing) return;
  const letters = [...keyboard.value];
  keyboard.value = "";
  // The viewer takes no text while Control is down, as it is for a paste.
  if (event.inputType === "insertFromPaste") letGo();
  while (letters.length) send({ type: "text", text: letters.splice(0, LETTERS).join("") });
}

function letGo() {
  pressed.clear();
  buttons = 0;
  send({ type: "blur" });
}

keyboard.addEventListener("input", type);
keyboard.addEventListener("compositionend", type);
keyboard.onblur = letGo;

connect();
watchRatio();
