// Makes an element like a newer copy by changing only what differs, so that focus, selected text,
// ticked boxes, open disclosures and scroll positions all stay. Elements are matched by id, or else in order.
export function morph(element, fresh) {
  const focused = document.activeElement;
  update(element, fresh);
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
}

function update(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data === fresh.data) return;
    if (fresh.data.startsWith(node.data)) node.appendData(fresh.data.slice(node.length)); // A log that grew.
    else node.data = fresh.data;
  } else if (!node.matches("[data-keep], select:focus")) {
    updateAttributes(node, fresh);
    updateChildren(node, fresh);
  }
}

function updateAttributes(element, fresh) {
  for (const name of new Set([...element.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === element.getAttribute(name)) continue;
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
}

// Not node.id, which in a form is its field of that name.
const keyOf = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? ""}`;

function updateChildren(element, fresh) {
  const unused = Map.groupBy(element.childNodes, keyOf);
  const children = [...fresh.childNodes].map((child) => {
    const old = unused.get(keyOf(child))?.shift();
    if (old) update(old, child);
    return old ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  let place = element.firstChild;
  for (const child of children) {
    if (child === place) place = place.nextSibling;
    else element.insertBefore(child, place);
  }
}
