// What a person does and sees on a page.
import { join } from "node:path";

export function userOf(page) {
  const role = (kind, name) => page.getByRole(kind, { name, exact: typeof name === "string" });
  const user = {
    role,
    click: (name) => role("button", name).click(),
    follow: (name) => role("link", name).click(),
    tab: (title) =>
      role("navigation", "Function")
        .getByRole("link", { name: new RegExp(`^${title}`) })
        .click(),
    fill: (label, text) => page.getByLabel(label, { exact: true }).fill(text),
    sees: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor(),

    /** Presses a dialog's button, and waits for the dialog to go. */
    async confirm(name) {
      const button = page.getByRole("dialog").getByRole("button", { name, exact: true });
      await button.click();
      await button.waitFor({ state: "detached" });
    },

    /** Replaces an editor's text. */
    async write(label, text) {
      await role("textbox", label).click();
      await page.keyboard.press("ControlOrMeta+a");
      await page.keyboard.insertText(text);
    },

    awaitState: (state) => role("status", "State").getByText(state, { exact: true }).waitFor(),

    async take(step, state) {
      await user.click(step);
      await user.confirm(`${step} function`);
      await user.awaitState(state);
    },

    /** With SCREENSHOTS set to a folder, saves the page there in both themes. */
    async picture(name) {
      for (const colorScheme of process.env.SCREENSHOTS ? ["dark", "light"] : []) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`), caret: "initial" });
      }
    },
  };
  return user;
}
