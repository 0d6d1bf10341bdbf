// Building elements. A string child is always text, never markup.
export type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | false | undefined>;

function filled<T extends Element>(element: T, attributes: Attributes, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...present(children));
  return element;
}

export function present(children: Child[]): (Node | string)[] {
  return children.filter((child) => typeof child === "string" || child instanceof Node);
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return filled(document.createElement(tag), attributes, children);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): SVGElementTagNameMap[Tag] {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function tooltip(text: string): SVGTitleElement {
  return svg("title", {}, text);
}

export function note(...children: Child[]): HTMLElement {
  return html("p", { class: "note" }, ...children);
}

/** `data-key` lets the element that takes this one's place take its focus too. */
export function button(label: string, onClick: () => void, enabled = true): HTMLButtonElement {
  const element = html("button", { disabled: !enabled && "", "data-key": label }, label);
  element.addEventListener("click", onClick);
  return element;
}
