// Checks of the state view's layout, wherever it is shown.
import type { Locator } from "playwright-core";

/** The text of each table cell that is cut short, or lies outside the page. */
export function cutCells(body: Locator): Promise<string[]> {
  return body.evaluate((element) => {
    const width = document.documentElement.clientWidth;
    const isCut = (part: Element) =>
      part.getBoundingClientRect().right > width || (part.clientWidth > 0 && part.scrollWidth > part.clientWidth + 1);
    const cells = [...element.querySelectorAll("td, th")];
    return cells.filter((cell) => [cell, ...cell.querySelectorAll("div")].some(isCut)).map((cell) => cell.textContent);
  });
}

export function showsPosition(body: Locator): Promise<boolean> {
  return body.evaluate((element) => {
    const [frame, names, cursor] = [".circuit", ".names", ".cursor"].map((each) =>
      element.querySelector(each)?.getBoundingClientRect(),
    );
    return !!frame && !!names && !!cursor && cursor.left >= names.right && cursor.right <= frame.right;
  });
}
