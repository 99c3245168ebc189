// Makes an element match a fresh copy by changing only what differs, so focus, selection and typed text stay.

export function morph(current, fresh) {
  const focused = document.activeElement;
  update(current, fresh);
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

function update(current, fresh) {
  if (current.nodeType !== Node.ELEMENT_NODE) {
    if (current.nodeValue !== fresh.nodeValue && !isSelected(current)) current.nodeValue = fresh.nodeValue;
  } else if (!current.isEqualNode(fresh)) {
    updateAttributes(current, fresh);
    // A fragment's content comes from an address of its own.
    if (!current.hasAttribute("data-fragment")) updateChildren(current, fresh);
  }
}

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

function updateAttributes(current, fresh) {
  // Whether a <details> is open is the reader's choice.
  for (const name of current.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
}

function updateChildren(current, fresh) {
  const byId = new Map([...current.children].filter((child) => child.id).map((child) => [child.id, child]));
  let cursor = current.firstChild;
  const dropUpTo = (end) => {
    while (cursor !== end) {
      const dropped = cursor;
      cursor = cursor.nextSibling;
      dropped.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    const twin = child.id ? byId.get(child.id) : twinFrom(cursor, child);
    if (twin?.nodeName !== child.nodeName) {
      current.insertBefore(child, cursor);
      continue;
    }
    // Moving the twin would cost it its focus, so what stands before it goes instead.
    if (twin.parentNode === current) {
      dropUpTo(twin);
      cursor = twin.nextSibling;
    } else {
      current.insertBefore(twin, cursor);
    }
    update(twin, child);
  }
  dropUpTo(null);
}

// The node at the cursor, if it has no id. An element may first skip the white space before it.
function twinFrom(cursor, child) {
  const skips = child.nodeType === Node.ELEMENT_NODE && cursor?.nodeType === Node.TEXT_NODE;
  const twin = skips ? cursor.nextSibling : cursor;
  return twin?.id ? null : twin;
}
